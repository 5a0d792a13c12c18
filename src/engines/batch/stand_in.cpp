#include "engines/batch/stand_in.hpp"

#include "engines/batch/tasks.hpp"
#include "os/host.hpp"

#include <algorithm>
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

bool begins_with(std::string_view bytes, const files::Version& version) {
    return std::ranges::all_of(version.pieces, [&](const files::Piece& piece) {
        const auto part = bytes.substr(0, piece.size);
        bytes.remove_prefix(part.size());
        return files::hash_of(part) == piece.hash;
    });
}

// Batch copies back all of outputs/, also what the task was given and has left alone.
Result<> add_change(files::Changes& changes, const files::Listing& given, const std::string& path,
                    std::string_view bytes, const protocol::Flight& flight, files::PieceWriter& writer) {
    const auto old = given.find(path);
    const auto seen = old == given.end() ? std::nullopt : std::optional(old->second);
    const bool extends = seen && seen->is_file() && begins_with(bytes, *seen);
    if (extends && bytes.size() == seen->size()) return {};
    files::Version version{.mode = seen ? seen->mode : 0666U & ~flight.umask,
                           .modified = std::chrono::nanoseconds(os::now().time_since_epoch()).count()};
    TRY(writer.add(version, bytes));
    const bool only_grew = extends && version.is_text;
    changes.by_path[path] = {seen, std::move(version), only_grew ? 0U : 1U};
    return {};
}

// What Batch copied to the container as the task ended, which is there whatever becomes of the node.
Result<> add_kept_files(protocol::News& news, protocol::MemberNews& member, const protocol::Flight& flight,
                        std::uint32_t trial, const StandIn::Sources& sources) {
    const auto folder = kept_files(sources.desk, trial);
    const auto name_of_writer = protocol::writer_of(flight.name(), trial);
    auto& objects = sources.files->store;
    const auto given =
        TRY(files::get_list<files::Listing>(objects, flight.listings.empty() ? "" : flight.listings.back()));
    files::Changes changes;
    files::KnownPieces pieces;
    files::PieceWriter writer(objects, name_of_writer, pieces);
    std::uint64_t bytes = 0;
    for (const auto& blob : TRY(sources.store->list(folder))) {
        const auto name = blob.name.substr(folder.size());
        bytes += blob.size.count;
        if (bytes > most_bytes) {
            member.warnings.push_back(
                fmt("its files are over the limit of {} MiB, so {} did not come back", most_bytes >> 20U, name));
            bytes -= blob.size.count;
        } else if (name.starts_with("outputs/")) {
            TRY(add_change(changes, given, name, TRY(sources.store->get(blob.name)), flight, writer));
        } else {
            auto& piece = name == "stdout.txt" ? member.output : member.error;
            piece.bytes = TRY(sources.store->get(blob.name)).erase(0, piece.offset);
        }
    }
    TRY(writer.finish());
    if (!changes.by_path.empty()) news.changes = TRY(files::put_list(objects, name_of_writer, changes));
    return {};
}

} // namespace

Result<protocol::News> StandIn::news_of(const protocol::Flight& flight, std::uint32_t trial, Followed& followed,
                                        const Sources& sources) {
    const auto& task = followed.task;
    const bool is_joined = flight.joins_streams;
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
        TRY(add_kept_files(news, member, flight, trial, sources));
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
        if (news.members.empty()) continue;
        // Like a node's, it is kept in the store until its output is on disk.
        auto blob = fmt("{}news/{}.{:x}", sources.desk, trial, os::now().time_since_epoch().count());
        TRY(sources.store->put(blob, protocol::encode(news)));
        letters.push_back(
            {std::move(blob), flight.name(), {trial, followed.task.requeues, 0, is_urgent}, std::move(news)});
    }
    std::erase_if(running_, [](const auto& entry) { return is_final(entry.second.task.phase); });
    return letters;
}

} // namespace stint::engines::batch
