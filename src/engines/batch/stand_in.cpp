#include "engines/batch/stand_in.hpp"

#include "engines/batch/tasks.hpp"
#include "os/host.hpp"

#include <numeric>

namespace stint::engines::batch {
namespace {

// They pass through the controller's memory.
constexpr std::uint64_t most_bytes = 256U << 20U;

protocol::Departure departure_of(const protocol::Flight& flight, const azure::BatchTask& task) {
    const auto& wanted = flight.job.spec.resources;
    Placement placement{
        .node = task.node,
        .cpus = std::vector<std::uint32_t>(wanted.exclusive ? flight.packing.machine.cpus : wanted.cpu_count()),
        .memory = wanted.memory_for(wanted.cpu_count())};
    std::ranges::iota(placement.cpus, 0U);
    return {std::move(placement), task.started.value_or(os::now())};
}

Outcome outcome_of(const protocol::Flight& flight, const azure::BatchTask& task) {
    Outcome outcome{.ended = task.ended.value_or(os::now())};
    if (task.phase != Phase::Cancelled) {
        outcome.exit.code = task.exit_code.value_or(1);
        if (!task.exit_code) outcome.note = task.failure;
        return outcome;
    }
    const auto limit = flight.job.spec.time_limit;
    const bool overran = limit && outcome.ended - task.started.value_or(outcome.ended) + Seconds(1) >= *limit;
    outcome.cause = overran ? StopCause::TimeLimit : StopCause::Cancelled;
    return outcome;
}

// What Batch copied to the container as the task ended, which is there whatever becomes of the node.
Result<> add_kept_files(protocol::News& news, protocol::MemberNews& member, os::Store& store,
                        const std::string& folder) {
    constexpr std::string_view outputs = "outputs/";
    std::uint64_t bytes = 0;
    for (const auto& blob : TRY(store.list(folder))) {
        const auto name = blob.name.substr(folder.size());
        bytes += blob.size.count;
        if (bytes > most_bytes && member.outcome) {
            member.outcome->note =
                fmt("its files are over the limit of {} MiB, so {} did not come back", most_bytes >> 20U, name);
            bytes -= blob.size.count;
        } else if (name.starts_with(outputs)) {
            news.files.push_back({.name = name.substr(outputs.size()), .bytes = TRY(store.get(blob.name))});
        } else {
            auto& piece = name == "stdout.txt" ? member.output : member.error;
            piece.bytes = TRY(store.get(blob.name)).erase(0, piece.offset);
        }
    }
    return {};
}

} // namespace

Result<protocol::News> StandIn::news_of(const protocol::Flight& flight, std::uint32_t trial, Followed& followed,
                                        const Sources& sources) {
    const auto& task = followed.task;
    const auto& streams = flight.job.spec.streams;
    const bool is_joined = streams.output == streams.error;
    protocol::News news{.run = fmt("{}/{}", flight.name(), trial), .leaving = is_final(task.phase)};
    protocol::MemberNews member{.member = protocol::members_of_trial(flight.job, flight.packing, trial).front(),
                                .output = {.offset = followed.output_read},
                                .error = {.offset = followed.error_read}};
    if (const auto known = flight.trials.find(trial);
        known != flight.trials.end() && known->second.life < task.requeues)
        news.members.push_back({.member = member.member, .preempted = true});
    const bool starts = !std::exchange(followed.announced, true);
    if (starts) member.start = departure_of(flight, task);
    const bool has_ended = is_final(task.phase);
    // Batch may copy nothing of a task that it has killed.
    if (!has_ended || task.phase == Phase::Cancelled) {
        member.output.bytes = TRY(sources.batch->read_file(sources.job, task.id, "stdout.txt", followed.output_read));
        if (has_ended || !is_joined)
            member.error.bytes = TRY(sources.batch->read_file(sources.job, task.id, "stderr.txt", followed.error_read));
    }
    if (has_ended) {
        member.outcome = outcome_of(flight, task);
        TRY(add_kept_files(news, member, *sources.store, kept_files(sources.desk, trial)));
    }
    // Batch keeps the two apart, so in one file the errors come last.
    if (is_joined) member.output.bytes += std::exchange(member.error.bytes, {});
    followed.output_read += member.output.bytes.size();
    followed.error_read += member.error.bytes.size();
    if (starts || member.outcome || !member.output.bytes.empty() || !member.error.bytes.empty())
        news.members.push_back(std::move(member));
    return news;
}

Result<std::vector<remote::Letter>> StandIn::report(const protocol::Flight& flight,
                                                    const std::map<std::uint32_t, azure::BatchTask>& changed,
                                                    const Sources& sources) {
    for (const auto& [trial, task] : changed) {
        const auto known = flight.trials.find(trial);
        const bool has_run = task.phase == Phase::Running || (is_final(task.phase) && !task.node.empty());
        if (!has_run || (known != flight.trials.end() && known->second.over)) {
            running_.erase(trial);
            continue;
        }
        auto& followed = running_[trial];
        if (followed.task.requeues != task.requeues) followed = {};
        followed.task = task;
    }
    std::vector<remote::Letter> letters;
    for (auto& [trial, followed] : running_) {
        auto news = TRY(news_of(flight, trial, followed, sources));
        const bool is_urgent = news.leaving || (!news.members.empty() && news.members.back().start);
        if (!news.members.empty())
            letters.push_back({.flight = flight.name(),
                               .name = {trial, followed.task.requeues, 0, is_urgent},
                               .news = std::move(news)});
    }
    std::erase_if(running_, [](const auto& entry) { return is_final(entry.second.task.phase); });
    return letters;
}

} // namespace stint::engines::batch
