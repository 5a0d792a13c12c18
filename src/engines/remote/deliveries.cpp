#include "engines/remote/deliveries.hpp"

#include "engines/remote/first_form.hpp"
#include "meter/pending_runs.hpp"
#include "os/log.hpp"
#include "projects/output.hpp"

#include <algorithm>
#include <ranges>
#include <unistd.h>

namespace stint::engines::remote {
namespace {

using projects::OutputPiece;

constexpr std::size_t most_writing = 8;
constexpr std::size_t most_bringing = 6;
constexpr std::size_t letters_at_once = 64;

// What a thread needs to know of a trial.
struct Addressee {
    Job job;
    projects::Run run;
    bool is_first_form = false;
    StreamLocator locate = nullptr;

    [[nodiscard]] StreamFiles streams(TaskIndex member, const std::string& node, std::uint32_t reruns) const {
        auto own = protocol::member_of(job, member);
        own.placement.node = node;
        own.restarts += reruns;
        return locate(own);
    }
};

Addressee addressee_of(const protocol::Flight& flight, std::uint32_t trial, StreamLocator locate) {
    const auto& job = flight.job;
    const auto tasks = protocol::members_of_trial(job, flight.packing, trial);
    const auto member = flight.trials.at(trial).member;
    return {job,
            {.name = fmt("{}/{}", flight.name(), trial),
             .group = flight.name(),
             .writer = protocol::writer_of(flight.name(), trial),
             .array_id = job.array_id,
             .tasks = tasks,
             .job = job.array ? fmt("{}_{}", to_string(job.array_id), member) : to_string(job.id),
             .folder = job.spec.copied_folder(),
             .returned = protocol::returned_folders(job.spec),
             .is_home_folder = job.spec.cloud.is_home_folder,
             .umask = flight.umask},
            !flight.created,
            locate};
}

OutputPiece warnings_for(const StreamFile& errors, const Words& warnings) {
    OutputPiece piece{errors.path};
    for (const auto& text : warnings) piece.bytes += fmt("stint: warning: {}\n", text);
    return piece;
}

void add_stream(std::vector<OutputPiece>& pieces, const StreamFile& file, bool starts, protocol::FilePiece& piece) {
    using enum OutputPiece::Before;
    if (!starts && piece.is_empty()) return;
    const auto before = file.appends ? Keep : file.is_common ? EmptyOnce : starts || piece.starts_anew ? Empty : Keep;
    pieces.push_back({file.path, std::move(piece.bytes), before});
    if (piece.is_removed) pieces.push_back({.path = file.path, .removes_file = true});
}

std::vector<OutputPiece> pieces_of(const Addressee& to, const std::string& node, protocol::News& news) {
    std::vector<OutputPiece> pieces;
    for (auto& member : news.members) {
        if (!to.run.tasks.contains(member.member)) continue;
        if (to.is_first_form) first_form::mark_new_starts(member);
        const auto [output, error] = to.streams(member.member, node, member.reruns);
        const auto is_ours = [&](const StreamFile& file) {
            return !protocol::is_written_by_node(to.job.spec, file.path) &&
                   !(to.is_first_form && first_form::is_written_by_node(to.job.spec, file.path));
        };
        if (is_ours(output)) add_stream(pieces, output, member.start.has_value(), member.output);
        if (!is_ours(error)) continue;
        add_stream(pieces, error, member.start && error.path != output.path, member.error);
        if (!member.warnings.empty()) pieces.push_back(warnings_for(error, member.warnings));
    }
    return pieces;
}

bool has_output(const protocol::MemberNews& news) {
    return news.start || !news.output.is_empty() || !news.error.is_empty() || !news.warnings.empty();
}

bool has_an_end(const protocol::News& news) {
    return std::ranges::any_of(news.members, [](const auto& member) { return member.outcome.has_value(); });
}

// Where no list of changes says which they are, the usual places are looked at.
Words folders_with_journals(const JobSpec& spec) {
    Words folders;
    for (const auto* name : {"perun_results", "outputs", "outputs/perun_results"}) {
        if (auto folder = os::absolute_path(name, spec.work_dir); os::exists(meter::pending_folder(folder)))
            folders.push_back(std::move(folder));
    }
    return folders;
}

// A node's name can be part of a file's, by %N, so it must not lead to another folder.
void make_harmless(std::string& host) {
    std::ranges::replace_if(host, [](unsigned char letter) { return letter == '/' || letter < ' '; }, '_');
    if (host.starts_with('.')) host[0] = '_';
}

void make_harmless(protocol::MemberNews& news) {
    for (auto& profile : news.profiles) make_harmless(profile.host);
    if (!news.start) return;
    make_harmless(news.start->placement.node);
    for (auto& host : news.start->placement.hosts) make_harmless(host);
}

struct Parcel {
    protocol::Flight::Unwritten letter;
    std::optional<protocol::News> news;
};

Result<> write_parcel(Carrier& carrier, const Addressee& to, Parcel& parcel, std::uint64_t first_serial) {
    auto& store = *TRY(carrier.files());
    auto news = parcel.news ? std::move(*parcel.news)
                            : protocol::decode<protocol::News>(TRY(TRY(carrier.store())->get(parcel.letter.blob)))
                                  .value_or(protocol::News{});
    TRY(projects::write_output(
        store, to.run, {static_cast<std::int64_t>(parcel.letter.serial), static_cast<std::int64_t>(first_serial)},
        pieces_of(to, parcel.letter.node, news)));
    if (to.is_first_form) TRY(first_form::write_files(to.run, news));
    if (!has_an_end(news) || !(to.is_first_form || to.run.folder.empty())) return {};
    for (const auto& folder : folders_with_journals(to.job.spec))
        projects::absorb_journals(*store.index, folder, to.run.umask);
    return {};
}

// Missing folders will be made.
Result<> check_writable(const std::string& path) {
    auto nearest = path;
    while (access(nearest.c_str(), F_OK) != 0 && errno == ENOENT) nearest = os::parent_directory(nearest);
    if (const auto status = os::status_of(path); status && S_ISDIR(status->st_mode)) errno = EISDIR;
    else if (access(nearest.c_str(), W_OK) == 0) return {};
    return os::system_error("open", path);
}

} // namespace

Result<> check_streams(const Job& job, StreamLocator locate) {
    Result<> checked;
    // Tasks may each have a folder, and one that is blocked must not fail the rest.
    const auto members = protocol::members_of(job);
    for (const auto member : members.indices()) {
        const auto [output, error] = locate(protocol::member_of(job, member));
        checked = check_writable(output.path).and_then([&] { return check_writable(error.path); });
        if (checked) break;
    }
    return checked;
}

void Deliveries::Activity::end(const Result<>& result) {
    is_busy = false;
    backoff.note(result.has_value());
    failure = result ? std::nullopt : std::optional(result.error());
    if (!result) os::log(result.error().what);
}

void Deliveries::adopt(protocol::Flight& flight) {
    for (const auto& [number, trial] : flight.trials) {
        if (!trial.is_delivered(trial.taken)) due_[{flight.name(), number}].flight = &flight;
        for (const auto& letter : trial.unwritten) blobs_[letter.blob];
    }
}

bool Deliveries::take(protocol::Flight& flight, std::uint32_t number, const std::string& blob, protocol::News& news) {
    auto& trial = flight.trials[number];
    const auto serial = ++trial.taken;
    const bool is_copied = !flight.job.spec.copied_folder().empty();
    bool is_needed = is_copied ? !flight.created && (!news.files.empty() || has_an_end(news))
                               : has_an_end(news) && !folders_with_journals(flight.job.spec).empty();
    for (auto& member : news.members) {
        make_harmless(member);
        if (member.start) trial.node = member.start->placement.node;
        if (member.start || member.outcome)
            std::tie(trial.member, trial.reruns) = std::tie(member.member, member.reruns);
        is_needed = is_needed || (has_output(member) && !flight.job.spec.shares("/"));
    }
    if (is_copied && !news.changes.empty()) {
        trial.changes = news.changes;
        trial.changes_serial = serial;
        trial.undelivered_since = trial.undelivered_since.value_or(serial);
    }
    if (trial.is_delivered(serial) && !is_needed) return false;
    auto& due = due_[{flight.name(), number}];
    due.flight = &flight;
    if (!is_needed) return false;
    trial.unwritten.push_back({serial, blob, trial.node});
    protocol::News kept{.files = std::exchange(news.files, {})};
    for (auto& member : news.members)
        kept.members.push_back({.member = member.member,
                                .start = member.start,
                                .output = std::exchange(member.output, {}),
                                .error = std::exchange(member.error, {}),
                                .outcome = member.outcome,
                                .warnings = member.warnings,
                                .reruns = member.reruns});
    // What piles up behind a full disk stays out of memory.
    blobs_[blob] = due.output.failure ? std::nullopt : std::optional(std::move(kept));
    return true;
}

void Deliveries::conclude(const Key& key, Words spent) {
    const auto& due = due_.at(key);
    auto* const flight = due.flight;
    const auto& trial = flight->trials.at(key.second);
    Progress progress{flight, key.second, std::move(spent)};
    if (trial.is_delivered(trial.taken) && !due.output.is_busy && !due.results.is_busy) due_.erase(key);
    listener_(std::move(progress));
}

void Deliveries::write_output(const Key& key, Due& due, const std::shared_ptr<Carrier>& carrier) {
    auto& unwritten = due.flight->trials.at(key.second).unwritten;
    std::vector<Parcel> parcels;
    for (const auto& letter : unwritten | std::views::take(letters_at_once))
        parcels.push_back({letter, std::exchange(blobs_[letter.blob], std::nullopt)});
    due.output.is_busy = true;
    ++writing_;
    threads_->run(
        [carrier, to = addressee_of(*due.flight, key.second, locate_), parcels = std::move(parcels)] mutable {
            std::pair<std::size_t, Result<>> done;
            auto& [count, result] = done;
            while (count < parcels.size() &&
                   (result = write_parcel(*carrier, to, parcels[count], parcels[0].letter.serial)))
                ++count;
            return done;
        },
        [this, key, &due, &unwritten](const std::pair<std::size_t, Result<>>& done) {
            --writing_;
            due.output.end(done.second);
            Words spent;
            for (const auto& letter : unwritten | std::views::take(done.first))
                blobs_.erase(spent.emplace_back(letter.blob));
            unwritten.erase(unwritten.begin(), unwritten.begin() + std::ssize(spent));
            conclude(key, std::move(spent));
        });
}

void Deliveries::bring_results(const Key& key, Due& due, const std::shared_ptr<Carrier>& carrier) {
    auto& trial = due.flight->trials.at(key.second);
    auto to = addressee_of(*due.flight, key.second, locate_);
    const auto errors = to.streams(trial.member, trial.node, trial.reruns).error;
    const auto serial = trial.changes_serial;
    due.results.is_busy = true;
    ++bringing_;
    threads_->run(
        [carrier, run = std::move(to.run), errors, changes = trial.changes, serial] -> Result<> {
            auto& store = *TRY(carrier->files());
            const auto warnings = TRY(projects::bring_home(store, run, changes));
            if (warnings.empty()) return {};
            auto teller = run;
            teller.name += "/warnings";
            TRY(projects::write_output(store, teller, {static_cast<std::int64_t>(serial)},
                                       {warnings_for(errors, warnings)}));
            return projects::mark_told(*store.index, run);
        },
        [this, key, &due, &trial, serial](const Result<>& result) {
            --bringing_;
            due.results.end(result);
            if (result)
                trial.undelivered_since = trial.changes_serial == serial ? std::nullopt : std::optional(serial + 1);
            conclude(key, {});
        });
}

void Deliveries::act(const std::shared_ptr<Carrier>& carrier) {
    const auto is_ready = [](const Activity& activity) { return !activity.is_busy && activity.backoff.is_over(); };
    for (auto& [key, due] : due_) {
        const auto& trial = due.flight->trials.at(key.second);
        if (!trial.unwritten.empty() && is_ready(due.output) && writing_ < most_writing)
            write_output(key, due, carrier);
        // Its warnings follow the output, and must not be written to a file that is then emptied.
        const bool has_its_turn =
            trial.unwritten.empty() || trial.unwritten.front().serial > trial.changes_serial || due.output.failure;
        if (trial.undelivered_since && has_its_turn && is_ready(due.results) && bringing_ < most_bringing)
            bring_results(key, due, carrier);
    }
}

std::optional<os::Tick> Deliveries::next_retry() const {
    std::optional<os::Tick> first;
    for (const auto& [key, due] : due_) {
        for (const auto* activity : {&due.output, &due.results}) {
            if (!activity->backoff.is_over())
                first = std::min(first.value_or(os::Tick::max()), activity->backoff.until());
        }
    }
    return first;
}

std::string Deliveries::obstacle(const std::string& flight, std::uint32_t trial) const {
    const auto due = due_.find({flight, trial});
    if (due == due_.end()) return "";
    for (const auto& failure : {due->second.results.failure, due->second.output.failure}) {
        if (failure) return failure->what;
    }
    return "";
}

bool Deliveries::settle(const protocol::Flight& flight) {
    const auto is_hopeless = [](const Activity& activity, bool has_work) {
        return !activity.is_busy && (!has_work || (activity.failure && !is_passing(*activity.failure)));
    };
    for (auto due = due_.lower_bound({flight.name(), 0}); due != due_.end() && due->first.first == flight.name();) {
        auto& trial = due->second.flight->trials.at(due->first.second);
        if (!is_hopeless(due->second.output, !trial.unwritten.empty()) ||
            !is_hopeless(due->second.results, trial.undelivered_since.has_value()))
            return false;
        for (const auto& letter : std::exchange(trial.unwritten, {})) blobs_.erase(letter.blob);
        trial.undelivered_since.reset();
        due = due_.erase(due);
    }
    return true;
}

} // namespace stint::engines::remote
