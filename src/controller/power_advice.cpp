#include "controller/power_advice.hpp"

#include "compute/power_warnings.hpp"
#include "controller/cluster_choice.hpp"

namespace stint::controller {

std::optional<HostPlace> find_host(const protocol::Shell& shell, const Config& config) {
    const auto host = compute::host_instance(shell.variables, os::host_name());
    if (!host) return std::nullopt;
    // Whichever cluster the job is for, first the one that the three variables name.
    std::vector<protocol::Shell> candidates{{.variables = shell.variables}};
    for (const auto* name : {"STINT_CLUSTER", "AMLHPC_CLUSTER"}) candidates[0].variables.erase(name);
    for (const auto& [name, cluster] : config.clusters) candidates.push_back({{name}, shell.variables});
    for (const auto& candidate : candidates) {
        const auto chosen = choose_cluster(candidate, config).value_or(ChosenCluster{});
        if (chosen.address && traits_of(chosen.address->service).has_workspace && host->is_in(*chosen.address))
            return HostPlace{host->name, chosen.name, *chosen.address};
    }
    return std::nullopt;
}

std::vector<protocol::Notice> power_notices(const Job& job, const Target& target, Instant now) {
    std::vector<protocol::Notice> notices;
    const auto moment = compute::to_moment(now);
    if (const auto* instance = target.engine != nullptr ? target.engine->instance(job.spec.partition) : nullptr) {
        if (instance->is_in("Stopped Stopping"))
            notices.push_back({fmt("{} is stopped, and is started when this job is sent", instance->name), true});
        if (auto warning = compute::warn_of_stop_during(job.spec, *instance, moment)) notices.push_back({*warning});
    }
    if (const auto* host = target.host_engine != nullptr ? target.host_engine->instance(target.host) : nullptr) {
        for (auto& warning : compute::warn_of_host(job, *host, moment)) notices.push_back({std::move(warning)});
    }
    return notices;
}

} // namespace stint::controller
