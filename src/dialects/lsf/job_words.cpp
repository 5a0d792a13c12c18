#include "dialects/lsf/job_words.hpp"

#include "dialects/lsf/attributes.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <csignal>

namespace stint::lsf {
namespace {

std::string index_text(const Job& job) { return job.task ? fmt("[{}]", *job.task) : ""; }

std::string_view reason_text(Reason reason) {
    switch (reason) {
    case Reason::HeldByUser:
    case Reason::HeldAfterRequeue: return "The job was suspended by the user while pending";
    case Reason::HeldByAdmin: return "The job was suspended by LSF admin or root while pending";
    case Reason::BeginTime: return "Job has a specified start time";
    case Reason::Dependency: return "Job dependency condition not satisfied";
    case Reason::DependencyImpossible: return "Dependency condition invalid or never satisfied";
    case Reason::ArrayThrottle: return "The job array has reached its running element limit";
    case Reason::Resources:
    case Reason::Priority: return "Not enough job slot(s)";
    case Reason::DoesNotFit: return "Not enough hosts to meet the job's resource requirements";
    case Reason::NeedsLogin: return "The job's cluster needs a login";
    case Reason::EngineUnreachable: return "The job's cluster cannot be reached";
    case Reason::OverBudget: return "The cluster's budget is spent";
    case Reason::NodeDrained: return "Closed by LSF administrator";
    case Reason::BuildingImage: return "Its environment's image is being built";
    case Reason::CannotDeliver: return "The job's files cannot be delivered";
    case Reason::None: break;
    }
    return "New job is waiting for scheduling";
}

} // namespace

std::string job_label(const Job& job) { return to_string(job.array_id) + index_text(job); }
std::string job_name(const Job& job) { return job.spec.name + index_text(job); }

std::string user_name(const Job& job) {
    if (job.is_foreign()) return job.spec.cloud.foreign_user;
    auto submitter = attribute_of(job.spec, attribute::user);
    return submitter.empty() ? os::current_user().name : submitter;
}

std::string project_name(const Job& job) {
    const bool names_none = job.spec.dialect == Dialect::Lsf && !job.spec.attributes.contains("P");
    return names_none || job.spec.account.empty() ? "default" : job.spec.account;
}

std::string_view status_name(const Job& job) {
    if (job.state == State::Pending) return job.held() ? "PSUSP" : "PEND";
    if (is_active(job.state)) return job.state == State::Suspended ? "USUSP" : "RUN";
    return job.state == State::Completed ? "DONE" : "EXIT";
}

bool is_suspended(const Job& job) { return status_name(job).ends_with("SUSP"); }

std::string pending_reason(const Job& job) {
    if (job.state != State::Pending) return "";
    return fmt("{}{};", reason_text(job.reason), job.note.empty() ? "" : ": " + job.note);
}

std::string_view termination_reason(std::optional<StopCause> cause, ExitStatus script) {
    if (!cause)
        return script.shell_code() == ExitStatus{.signal = SIGXCPU}.shell_code()
                   ? "TERM_CPULIMIT: job killed after reaching LSF CPU usage limit"
                   : "";
    switch (*cause) {
    case StopCause::TimeLimit: return "TERM_RUNLIMIT: job killed after reaching LSF run time limit";
    case StopCause::Requeue: return "TERM_REQUEUE_OWNER: job killed and requeued by owner";
    case StopCause::NodeFailure: return "TERM_ZOMBIE: job exited while LSF is not available";
    case StopCause::Preempted: return "TERM_PREEMPT: job killed after preemption";
    case StopCause::OutOfMemory: return "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit";
    case StopCause::Cancelled: break;
    }
    return "TERM_OWNER: job killed by owner";
}

std::string_view termination_reason(const Job& job, ExitStatus script) {
    switch (job.state) {
    case State::Cancelled:
        return job.reason == Reason::DependencyImpossible
                   ? "TERM_ORPHAN_SYSTEM: orphaned job terminated automatically by LSF"
                   : termination_reason(StopCause::Cancelled, script);
    case State::TimedOut: return termination_reason(StopCause::TimeLimit, script);
    case State::NodeFailed: return termination_reason(StopCause::NodeFailure, script);
    case State::Preempted: return termination_reason(StopCause::Preempted, script);
    case State::OutOfMemory: return termination_reason(StopCause::OutOfMemory, script);
    case State::MissedDeadline: return "TERM_DEADLINE: job killed after deadline expires";
    default: return termination_reason(std::nullopt, script);
    }
}

ExitStatus exit_of(const Job& job, std::span<const Step> steps) {
    const auto script = std::ranges::find(steps, StepId::Batch, &Step::id);
    if (job.state == State::OutOfMemory) return {.signal = SIGKILL};
    if (!job.exit.ok() || job.state == State::Completed) return job.exit;
    return script != steps.end() ? script->exit : job.worst_step;
}

std::uint32_t slot_count(const Job& job) {
    return job.spec.dialect == Dialect::Lsf ? job.spec.resources.tasks.value_or(job.cpus()) : job.cpus();
}

std::vector<HostSlots> slots_by_host(const Job& job, std::uint32_t slots) {
    if (job.placement.node.empty()) return {};
    const auto names = job.placement.hosts.empty() ? Words{job.placement.node} : job.placement.hosts;
    const auto counts = spread_evenly(slots, static_cast<std::uint32_t>(names.size()));
    std::vector<HostSlots> hosts(names.size());
    for (std::size_t at = 0; at < names.size(); ++at) hosts[at] = {names[at], counts[at]};
    return hosts;
}

std::vector<HostSlots> parse_host_slots(std::string_view text) {
    const auto words = split_list(text, " ");
    std::vector<HostSlots> hosts;
    for (std::size_t at = 1; at < words.size(); at += 2)
        hosts.push_back({words[at - 1], parse_number<std::uint16_t>(words[at]).value_or(1)});
    return hosts;
}

Words host_words(const std::vector<HostSlots>& hosts) {
    Words words;
    for (const auto& [host, slots] : hosts) words.push_back(slots > 1 ? fmt("{}*{}", slots, host) : host);
    return words;
}

std::optional<Usage> usage_of(std::span<const Step> steps) {
    std::optional<Usage> usage;
    Bytes of_script;
    Bytes of_largest_step;
    for (const auto& step : steps) {
        if (step.usage.empty()) continue;
        if (!usage) usage.emplace();
        Bytes memory;
        for (const auto& task : step.usage) {
            usage->cpu += task.user_cpu + task.system_cpu;
            memory.count += task.peak_memory.count;
        }
        auto& peak = step.id == StepId::Batch ? of_script : of_largest_step;
        peak = std::max(peak, memory);
        usage->peak_memory = {of_script.count + of_largest_step.count};
    }
    return usage;
}

std::string expand_file_name(std::string_view pattern, const Job& job) {
    std::string name;
    while (!pattern.empty()) {
        const bool is_id = pattern.starts_with("%J");
        const bool is_index = pattern.starts_with("%I");
        if (is_id) name += to_string(job.array_id);
        else if (is_index) name += std::to_string(job.task.value_or(0));
        else name += pattern[0];
        pattern.remove_prefix(is_id || is_index ? 2 : 1);
    }
    return name;
}

} // namespace stint::lsf
