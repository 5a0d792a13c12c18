#include "engines/batch/windows_reports.hpp"

#include "os/host.hpp"

#include <algorithm>
#include <numeric>

namespace stint::engines::batch {
namespace {

protocol::TaskStart start_of(const protocol::OfferRecord& offer, const azure::BatchTask& task) {
    const auto& wanted = offer.job.spec.resources;
    Placement placement{
        .node = task.node,
        .cpus = std::vector<std::uint32_t>(wanted.exclusive ? offer.packing.machine.cpus : wanted.cpu_count()),
        .memory = wanted.memory_for(wanted.cpu_count())};
    std::ranges::iota(placement.cpus, 0U);
    return {std::move(placement), task.started.value_or(os::now())};
}

Outcome outcome_of(const protocol::OfferRecord& offer, const azure::BatchTask& task) {
    Outcome outcome{.ended = task.ended.value_or(os::now())};
    if (task.phase != Phase::Cancelled) {
        outcome.exit.code = task.exit_code.value_or(1);
        if (!task.exit_code) outcome.note = task.failure;
        return outcome;
    }
    const auto limit = offer.job.spec.time_limit;
    const bool overran = limit && outcome.ended - task.started.value_or(outcome.ended) + Seconds(1) >= *limit;
    outcome.cause = overran ? StopCause::TimeLimit : StopCause::Cancelled;
    return outcome;
}

} // namespace

Result<protocol::Report> WindowsReports::report_of(const protocol::OfferRecord& offer, std::uint32_t share,
                                                   Followed& followed, const WindowsSources& sources) {
    const auto& task = followed.task;
    const bool is_joined = offer.joins_streams;
    protocol::Report report{.run = fmt("{}/{}", offer.name(), share), .is_last = is_final(task.phase)};
    protocol::TaskReport entry{.task = protocol::tasks_of_share(offer.job, offer.packing, share).front(),
                               .output = {.offset = followed.output_read},
                               .error = {.offset = followed.error_read}};
    if (const auto known = offer.shares.find(share); known != offer.shares.end() && known->second.life < task.requeues)
        report.tasks.push_back({.task = entry.task, .preempted = true});
    const bool starts = !std::exchange(followed.announced, true);
    if (starts) entry.start = start_of(offer, task);
    if (is_final(task.phase)) {
        entry.outcome = outcome_of(offer, task);
        TRY(add_windows_files(report, entry, offer, share, task, sources));
    } else {
        entry.output.bytes = TRY(sources.batch->read_file(sources.job, task.id, "stdout.txt", followed.output_read));
        if (!is_joined)
            entry.error.bytes = TRY(sources.batch->read_file(sources.job, task.id, "stderr.txt", followed.error_read));
    }
    // Batch keeps the two apart, so in one file the errors come last.
    if (is_joined) entry.output.bytes += std::exchange(entry.error.bytes, {});
    followed.output_read += entry.output.bytes.size();
    followed.error_read += entry.error.bytes.size();
    if (starts || entry.outcome || !entry.output.bytes.empty() || !entry.error.bytes.empty())
        report.tasks.push_back(std::move(entry));
    return report;
}

Result<std::vector<remote::Received<protocol::Report>>>
WindowsReports::report(const protocol::OfferRecord& offer, const std::map<std::uint32_t, azure::BatchTask>& changed,
                       const WindowsSources& sources) {
    for (const auto& [share, task] : changed) {
        const auto known = offer.shares.find(share);
        const bool has_run = task.phase == Phase::Running || (is_final(task.phase) && !task.node.empty());
        if (!has_run || (known != offer.shares.end() && known->second.is_over)) {
            running_.erase(share);
            continue;
        }
        auto& followed = running_[share];
        if (followed.task.requeues != task.requeues) followed = {};
        followed.task = task;
    }
    std::vector<remote::Received<protocol::Report>> reports;
    for (auto& [share, followed] : running_) {
        auto report = TRY(report_of(offer, share, followed, sources));
        const bool is_urgent = report.is_last || (!report.tasks.empty() && report.tasks.back().start);
        if (report.tasks.empty()) continue;
        // Like a node's, it is kept in the store until its output is on disk.
        auto blob = fmt("{}reports/{}.{:x}", sources.offer_folder, share, os::now().time_since_epoch().count());
        TRY(sources.store->put(blob, protocol::encode(report)));
        reports.push_back({std::move(blob),
                           offer.name(),
                           {share, followed.task.requeues, 0,
                            is_urgent ? protocol::ReportName::Kind::State : protocol::ReportName::Kind::Output},
                           std::move(report)});
    }
    std::erase_if(running_, [](const auto& entry) { return is_final(entry.second.task.phase); });
    return reports;
}

} // namespace stint::engines::batch
