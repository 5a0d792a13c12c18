#include "compute/power_warnings.hpp"

#include "compute/durations.hpp"
#include "compute/firings.hpp"

namespace stint::compute {
namespace {

Moment earliest_start(const JobSpec& spec, Moment now) {
    return std::max(now, spec.begin.transform(to_moment).value_or(now));
}

std::string due_to_stop(const Compute& instance, const Firing& stop, std::string_view consequence) {
    return fmt("{0} is due to stop on {1}, {2}; 'stint schedule skip {0}' drops its next stop", instance.name,
               spoken_time(stop.moment, stop.zone), consequence);
}

} // namespace

bool HostInstance::is_in(const WorkspaceAddress& address) const {
    return same_ignoring_case(resource_group, address.resource_group) &&
           same_ignoring_case(workspace, address.workspace);
}

std::optional<HostInstance> host_instance(const Environment& shell, const std::string& host_name) {
    if (!shell.contains("CI_NAME") && lookup(shell, "APPSETTING_WEBSITE_SITE_NAME") != "AMLComputeInstance")
        return std::nullopt;
    return HostInstance{lookup(shell, "CI_NAME").value_or(host_name), lookup(shell, "CI_RESOURCE_GROUP").value_or(""),
                        lookup(shell, "CI_WORKSPACE").value_or("")};
}

bool waits_to_be_sent(const JobSpec& spec, bool is_held, Moment now) {
    return is_held || !spec.dependencies.terms.empty() || earliest_start(spec, now) > now;
}

std::optional<std::string> warn_of_stop_during(const JobSpec& spec, const Compute& instance, Moment now) {
    const auto start = earliest_start(spec, now);
    const auto stop = next_stop(instance.plan, start);
    if (!stop || (spec.time_limit && stop->moment >= start + *spec.time_limit)) return std::nullopt;
    return due_to_stop(instance, *stop,
                       spec.time_limit ? fmt("within this job's time limit of {}", spoken_duration(*spec.time_limit))
                                       : "and this job has no time limit");
}

Words warn_of_host(const Job& job, const Compute& host, Moment now) {
    const auto& spec = job.spec;
    const auto start = earliest_start(spec, now);
    const bool waits_for_event = job.held() || spec.dependencies.verdict() == Dependency::Verdict::Waiting;
    // How long the machine must stay on for it; absent if there is no telling.
    const auto needed = waits_for_event ? std::nullopt
                        : !spec.backend().is_local
                            ? std::optional(start - now)
                            : spec.time_limit.transform([&](Seconds limit) { return start - now + limit; });
    Words warnings;
    if (const auto stop = next_stop(host.plan, now); stop && (waits_for_event || stop->moment <= start)) {
        warnings.push_back(due_to_stop(host, *stop,
                                       "and this job waits on it: if the job has not left by then, it waits until the "
                                       "instance is on again and a command such as squeue is run"));
    } else if (auto warning = !spec.backend().is_local ? std::nullopt : warn_of_stop_during(spec, host, now)) {
        warnings.push_back(std::move(*warning));
    }
    if (host.plan.idle && spec.is_batch() && (!needed || needed > host.plan.idle)) {
        warnings.push_back(fmt("{} stops after {} idle, and Azure's timer does not see a job that {} on it", host.name,
                               spoken_duration(*host.plan.idle), !spec.backend().is_local ? "waits" : "stint runs"));
    }
    return warnings;
}

} // namespace stint::compute
