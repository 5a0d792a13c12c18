// What run history says of a workspace's jobs.
#include "azure/environments.hpp"
#include "engines/azureml/backend.hpp"
#include "os/host.hpp"
#include "os/requests.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::engines::azureml {
namespace {

constexpr Duration cost_per_run = std::chrono::milliseconds(6);
// The rest wait for the next poll.
constexpr std::size_t single_lookups = 200;

Result<std::vector<ServiceJob>> list_runs(azure::Workspace& workspace, const Words& computes,
                                          std::optional<Instant> since) {
    std::vector<std::vector<ServiceJob>> lists(computes.size() * (since ? 2 : 1));
    TRY(os::in_parallel(lists.size(), [&](std::size_t at) -> Result<> {
        lists[at] =
            TRY(at < computes.size() ? workspace.unfinished_runs(computes[at])
                                     : workspace.runs_since(computes[at - computes.size()], since.value_or(Instant{})));
        return {};
    }));
    std::vector<ServiceJob> runs;
    for (auto& list : lists) std::ranges::move(list, std::back_inserter(runs));
    return runs;
}

} // namespace

// Whatever cannot be found out is left unsaid.
void WorkspaceBackend::explain(ServiceJob& run, const CloudSpec& spec) {
    // The trials of a sweep wait for the image, and fail with it.
    const auto about = run.is_container ? run.name + "_0" : run.name;
    if (run.phase == Phase::Failed) {
        if (const auto tail = workspace_->log_tail(about, spec.filed_under()).value_or(""); !tail.empty())
            run.remark += ' ' + tail;
    }
    const auto environment = azure::EnvironmentVersion::parse(spec.environment);
    if (!environment || !azure::is_among(run.status, "Preparing") || built_.contains(spec.environment)) return;
    run.awaits_image = !azure::Environments(*workspace_).is_built(*environment).value_or(true);
    if (run.awaits_image)
        run.remark =
            fmt("Azure is building the image of {}, which can take ten minutes or more", spec.named_environment);
    else built_.insert(spec.environment);
}

Result<remote::Findings> WorkspaceBackend::poll(const remote::Poll& poll) {
    auto computes = poll.computes;
    Words own;
    std::map<std::string, const CloudSpec*> specs;
    for (const auto& allocation : poll.own) {
        if (!std::ranges::contains(computes, allocation.job.spec.partition))
            computes.push_back(allocation.job.spec.partition);
        own.push_back(allocation.name);
        specs[allocation.name] = &allocation.job.spec.cloud;
        for (const auto& [index, worker] : allocation.workers) {
            if (!worker.last.has_left && !worker.last.run.empty()) own.push_back(worker.last.run);
        }
    }
    auto runs = TRY(list_runs(*workspace_, computes, poll.since)
                        .or_else([&](const Error& error) -> Result<std::vector<ServiceJob>> {
                            // Our own can still be asked for by name.
                            if (error.fault != Fault::Refused || own.empty()) return std::unexpected(error);
                            os::log("run history does not list a compute's jobs: " + error.what);
                            return std::vector<ServiceJob>{};
                        }));
    std::set<std::string> seen;
    std::erase_if(runs, [&](const ServiceJob& run) { return !seen.insert(run.name).second; });

    // What is in no list has probably ended, but only its own record can say so.
    const auto listed = runs.size();
    for (const auto* names : {&std::as_const(own), &poll.others}) {
        for (const auto& name : *names) {
            if (runs.size() - listed < single_lookups && seen.insert(name).second) runs.push_back({.name = name});
        }
    }
    TRY(os::request_each(runs.size() - listed, [&](std::size_t at) -> Result<> {
        auto& run = runs[listed + at];
        run = TRY(workspace_->run(run.name));
        return {};
    }));
    // One trial speaks for the others that wait, of which there may be a thousand.
    std::map<std::string, const ServiceJob*> waiting;
    for (auto& run : runs) {
        const auto spec = specs.find(specs.contains(run.name) ? run.name : run.parent);
        if (spec == specs.end() || (run.phase == Phase::Failed && !std::ranges::contains(own, run.name))) continue;
        const auto* const first = azure::is_among(run.status, "Preparing")
                                      ? waiting.try_emplace(spec->second->environment, &run).first->second
                                      : &run;
        if (first == &run) explain(run, *spec->second);
        else if (first->awaits_image)
            std::tie(run.awaits_image, run.remark) = std::tie(first->awaits_image, first->remark);
    }
    const auto unfinished = std::ranges::count_if(runs, [](const auto& run) { return !is_final(run.phase); });
    return remote::Findings{.jobs = std::move(runs), .cost = cost_per_run * unfinished};
}

} // namespace stint::engines::azureml
