// What Batch says of allocations.
#include "engines/batch/backend.hpp"
#include "os/host.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::engines::batch {
namespace {

// Keeps a poll of many jobs under five requests a second.
constexpr Duration request_cost = std::chrono::milliseconds(200);
constexpr auto clock_difference = std::chrono::minutes(2);

ServiceJob service_job_of(const protocol::AllocationRecord& allocation, std::uint32_t worker,
                          const azure::BatchTask& task) {
    return {.parent = allocation.name,
            .status = task.phase == Phase::Completed ? "completed" : "failed",
            .phase = task.phase,
            .ended = task.ended,
            .remark = task.failure,
            .workers = TaskSet::of({worker}),
            .restarts = task.requeues};
}

} // namespace

Result<remote::Findings> PoolBackend::look_at(const protocol::AllocationRecord& allocation,
                                              const protocol::OfferRecord* offer, bool is_listed, Bookmark& bookmark) {
    remote::Findings found;
    const auto job = job_of(allocation);
    // Asked first, so that what follows has all of a finished job's tasks.
    const auto phase = is_listed ? Phase::Running : TRY(batch_->phase_of(job));
    // A lone task that no node has is waiting, for as long as its job is active.
    const bool needs_tasks =
        is_final(phase) || !has_agent(allocation) || allocation.packing.shares > 1 || !allocation.workers.empty();
    const auto asked = os::now();
    std::map<std::uint32_t, azure::BatchTask> changed;
    for (auto& task : needs_tasks ? TRY(batch_->tasks(job, is_final(phase) ? std::nullopt : bookmark.since))
                                  : std::vector<azure::BatchTask>{}) {
        const auto worker = parse_number<std::uint32_t>(task.id).value_or(allocation.packing.shares);
        if (allocation.unfinished.contains(worker)) changed[worker] = std::move(task);
    }
    if (needs_tasks) bookmark.since = asked - clock_difference;
    if (!has_agent(allocation) && offer != nullptr) {
        auto* const blobs = TRY(store());
        auto* const file_store = TRY(files());
        found.reports = TRY(bookmark.windows.report(
            *offer, changed,
            {batch_.get(), job, blobs, file_store, mail().root + allocation.folder, mail().root + offer->folder}));
    }
    for (const auto& [worker, task] : changed) {
        if (!is_final(task.phase) && task.requeues == 0) continue;
        auto& service_job = found.jobs.emplace_back(service_job_of(allocation, worker, task));
        if (task.phase != Phase::Failed || !task.exit_code || allocation.workers.contains(worker) ||
            !has_agent(allocation))
            continue;
        const auto log = TRY(store())->get(fmt("{}{}/log-{}", mail().reports(), allocation.name, worker)).value_or("");
        const auto tail = azure::safe_tail(log);
        if (!tail.empty()) service_job.remark += " Its log ends: " + tail;
    }
    if (is_final(phase)) found.jobs.push_back({.name = allocation.name, .status = "completed", .phase = phase});
    else
        found.jobs.push_back(
            {.parent = allocation.name,
             .remark = fmt("it waits for a node of the pool {}", allocation.pool.value_or(Pool{}).id)});
    found.cost = request_cost * ((needs_tasks ? 1 : 0) + (changed.size() / 500) + (bookmark.windows.running() * 2));
    return found;
}

Result<remote::Findings> PoolBackend::poll(const remote::Poll& poll) {
    growth_.provide_for(poll.own);
    std::set<std::string> accounts;
    std::set<std::string> unfinished;
    std::vector<Bookmark> bookmarks;
    for (const auto& allocation : poll.own) {
        bookmarks.push_back(bookmarks_[allocation.name]);
        if (!accounts.insert(job_of(allocation).account).second) continue;
        const auto prefix = fmt("stint-{}-", cut(owner().word, '-').head);
        for (auto& id : TRY(batch_->unfinished_jobs(job_of(allocation).account, prefix)))
            unfinished.insert(std::move(id));
    }
    std::vector<remote::Findings> parts(poll.own.size());
    TRY(os::in_parallel(parts.size(), [&](std::size_t at) -> Result<> {
        const auto offer = poll.offers.find(poll.own[at].name);
        parts[at] = TRY(look_at(poll.own[at], offer == poll.offers.end() ? nullptr : &offer->second,
                                unfinished.contains(poll.own[at].name), bookmarks[at]));
        return {};
    }));
    // Only now that none of it can be lost.
    bookmarks_.clear();
    remote::Findings all;
    for (std::size_t at = 0; at < parts.size(); ++at) {
        bookmarks_[poll.own[at].name] = std::move(bookmarks[at]);
        std::ranges::move(parts[at].jobs, std::back_inserter(all.jobs));
        std::ranges::move(parts[at].reports, std::back_inserter(all.reports));
        all.cost += parts[at].cost;
    }
    return all;
}

} // namespace stint::engines::batch
