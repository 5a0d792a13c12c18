// What run history says of a workspace's jobs.
#include "engines/azureml/backend.hpp"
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

Result<remote::Findings> WorkspaceBackend::poll(const remote::Poll& poll) {
    auto computes = poll.computes;
    Words own;
    for (const auto& allocation : poll.own) {
        if (!std::ranges::contains(computes, allocation.job.spec.partition))
            computes.push_back(allocation.job.spec.partition);
        own.push_back(allocation.name);
        for (const auto& [index, worker] : allocation.workers) {
            if (!worker.last.has_left && !worker.last.run.empty()) own.push_back(worker.last.run);
        }
    }
    auto runs = TRY(list_runs(*workspace_, computes, poll.since));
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
        if (run.phase != Phase::Failed || !std::ranges::contains(own, run.name)) return {};
        if (const auto tail = workspace_->log_tail(run.name).value_or(""); !tail.empty())
            run.remark += " Its log ends: " + tail;
        return {};
    }));
    const auto unfinished = std::ranges::count_if(runs, [](const auto& run) { return !is_final(run.phase); });
    return remote::Findings{.jobs = std::move(runs), .cost = cost_per_run * unfinished};
}

} // namespace stint::engines::azureml
