// What Batch says of flights.
#include "engines/batch/carrier.hpp"
#include "os/host.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::engines::batch {
namespace {

// Keeps a survey of many jobs under five requests a second.
constexpr Duration request_cost = std::chrono::milliseconds(200);
constexpr auto clock_difference = std::chrono::minutes(2);

bool has_ended(const protocol::Flight& flight, std::uint32_t trial) {
    const auto known = flight.trials.find(trial);
    return known != flight.trials.end() && known->second.over;
}

Sighting sighting_of(const protocol::Flight& flight, std::uint32_t trial, const azure::BatchTask& task) {
    return {.parent = flight.name(),
            .status = task.phase == Phase::Completed ? "completed" : "failed",
            .phase = task.phase,
            .remark = task.failure,
            .trials = TaskSet::of({trial}),
            .restarts = task.requeues};
}

} // namespace

Result<remote::Findings> TaskCarrier::look_at(const protocol::Flight& flight, bool is_listed, Bookmark& bookmark) {
    remote::Findings found;
    const auto job = job_of(flight);
    // Asked first, so that what follows has all of a finished job's tasks.
    const auto phase = is_listed ? Phase::Running : TRY(batch_->phase_of(job));
    // A lone task that no node has is waiting, for as long as its job is active.
    const bool needs_tasks =
        is_final(phase) || !has_agent(flight) || flight.packing.trials > 1 || !flight.trials.empty();
    const auto asked = os::now();
    std::map<std::uint32_t, azure::BatchTask> changed;
    for (auto& task : needs_tasks ? TRY(batch_->tasks(job, is_final(phase) ? std::nullopt : bookmark.since))
                                  : std::vector<azure::BatchTask>{}) {
        const auto trial = parse_number<std::uint32_t>(task.id).value_or(flight.packing.trials);
        if (trial < flight.packing.trials && !has_ended(flight, trial)) changed[trial] = std::move(task);
    }
    if (needs_tasks) bookmark.since = asked - clock_difference;
    if (!has_agent(flight))
        found.letters = TRY(bookmark.stand_in.report(
            flight, changed, {batch_.get(), job, TRY(store()), TRY(files()), mailbox().desk(flight.name())}));
    for (const auto& [trial, task] : changed) {
        if (!is_final(task.phase) && task.requeues == 0) continue;
        auto& sighting = found.sightings.emplace_back(sighting_of(flight, trial, task));
        if (task.phase != Phase::Failed || !task.exit_code || flight.trials.contains(trial) || !has_agent(flight))
            continue;
        const auto log = TRY(store())->get(fmt("{}{}/log-{}", mailbox().news(), flight.name(), trial)).value_or("");
        const auto tail = azure::safe_tail(log);
        if (!tail.empty()) sighting.remark += " Its log ends: " + tail;
    }
    if (is_final(phase)) found.sightings.push_back({.name = flight.name(), .status = "completed", .phase = phase});
    else
        found.sightings.push_back(
            {.parent = flight.name(),
             .remark = fmt("it waits for a node of the pool {}", flight.pool.value_or(Pool{}).id)});
    found.cost = request_cost * ((needs_tasks ? 1 : 0) + (changed.size() / 500) + (bookmark.stand_in.running() * 2));
    return found;
}

Result<remote::Findings> TaskCarrier::survey(const remote::Survey& survey) {
    std::set<std::string> accounts;
    std::set<std::string> unfinished;
    std::vector<Bookmark> bookmarks;
    for (const auto& flight : survey.own) {
        bookmarks.push_back(bookmarks_[flight.name()]);
        if (!accounts.insert(job_of(flight).account).second) continue;
        const auto prefix = fmt("stint-{}-", cut(mailbox().owner, '-').head);
        for (auto& id : TRY(batch_->unfinished_jobs(job_of(flight).account, prefix))) unfinished.insert(std::move(id));
    }
    std::vector<remote::Findings> parts(survey.own.size());
    TRY(os::in_parallel(parts.size(), [&](std::size_t at) -> Result<> {
        parts[at] = TRY(look_at(survey.own[at], unfinished.contains(survey.own[at].name()), bookmarks[at]));
        return {};
    }));
    // Only now that none of it can be lost.
    bookmarks_.clear();
    remote::Findings all;
    for (std::size_t at = 0; at < parts.size(); ++at) {
        bookmarks_[survey.own[at].name()] = std::move(bookmarks[at]);
        std::ranges::move(parts[at].sightings, std::back_inserter(all.sightings));
        std::ranges::move(parts[at].letters, std::back_inserter(all.letters));
        all.cost += parts[at].cost;
    }
    return all;
}

} // namespace stint::engines::batch
