#include "engines/remote/deliveries.hpp"

#include "core/containers.hpp"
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
constexpr std::size_t reports_at_once = 64;

// What a thread needs to know of a share.
struct Target {
    Job job;
    projects::Run run;
    bool is_first_form = false;
    StreamLocator locate = nullptr;

    [[nodiscard]] StreamFiles streams(TaskIndex task, const std::string& node, std::uint32_t reruns) const {
        auto own = protocol::task_of(job, task);
        own.placement.node = node;
        own.restarts += reruns;
        return locate(own);
    }
};

Target target_of(const protocol::OfferRecord& offer, std::uint32_t share, StreamLocator locate) {
    const auto& job = offer.job;
    const auto tasks = protocol::tasks_of_share(job, offer.packing, share);
    const auto task = offer.shares.at(share).task;
    return {job,
            {.name = fmt("{}/{}", offer.name(), share),
             .group = offer.name(),
             .writer = protocol::writer_of(offer.name(), share),
             .array_id = job.array_id,
             .tasks = tasks,
             .job = job.array ? fmt("{}_{}", to_string(job.array_id), task) : to_string(job.id),
             .folder = job.spec.copied_folder(),
             .returned = protocol::returned_folders(job.spec),
             .is_home_folder = job.spec.cloud.is_home_folder,
             .umask = offer.umask},
            offer.is_first_form,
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

std::vector<OutputPiece> pieces_of(const Target& to, const std::string& node, protocol::Report& report) {
    std::vector<OutputPiece> pieces;
    for (auto& task : report.tasks) {
        if (!to.run.tasks.contains(task.task)) continue;
        if (!to.job.spec.is_batch()) task.start.reset(); // it has a file only if there is something to say
        if (to.is_first_form) first_form::mark_new_starts(task);
        const auto [output, error] = to.streams(task.task, node, task.reruns);
        const auto is_ours = [&](const StreamFile& file) {
            return !protocol::is_written_by_node(to.job.spec, file.path) &&
                   !(to.is_first_form && first_form::is_written_by_node(to.job.spec, file.path));
        };
        if (is_ours(output)) add_stream(pieces, output, task.start.has_value(), task.output);
        if (!is_ours(error)) continue;
        add_stream(pieces, error, task.start && error.path != output.path, task.error);
        if (!task.warnings.empty()) pieces.push_back(warnings_for(error, task.warnings));
    }
    return pieces;
}

bool has_output(const protocol::TaskReport& report, const JobSpec& spec) {
    if (protocol::is_written_by_node(spec, spec.streams.output) && spec.streams.error.empty() &&
        spec.dialect == Dialect::Slurm)
        return false;
    return (report.start && spec.is_batch()) || !report.output.is_empty() || !report.error.is_empty() ||
           !report.warnings.empty();
}

bool has_an_end(const protocol::Report& report) {
    return std::ranges::any_of(report.tasks, [](const auto& task) { return task.outcome.has_value(); });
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

void make_harmless(protocol::TaskReport& report) {
    for (auto& profile : report.profiles) make_harmless(profile.host);
    if (!report.start) return;
    make_harmless(report.start->placement.node);
    for (auto& host : report.start->placement.hosts) make_harmless(host);
}

struct Undone {
    protocol::OfferRecord::Unwritten stored;
    std::optional<protocol::Report> report;
};

Result<> write_report(Backend& backend, const Target& to, Undone& undone, std::uint64_t first_serial) {
    auto& store = *TRY(backend.files());
    auto report = undone.report ? std::move(*undone.report)
                                : protocol::decode<protocol::Report>(TRY(TRY(backend.store())->get(undone.stored.blob)))
                                      .value_or(protocol::Report{});
    TRY(projects::write_output(
        store, to.run, {static_cast<std::int64_t>(undone.stored.serial), static_cast<std::int64_t>(first_serial)},
        pieces_of(to, undone.stored.node, report)));
    if (to.is_first_form) TRY(first_form::write_files(to.run, report));
    if (!has_an_end(report) || !(to.is_first_form || to.run.folder.empty())) return {};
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
    const auto tasks = protocol::tasks_of(job);
    for (const auto task : tasks.indices()) {
        const auto [output, error] = locate(protocol::task_of(job, task));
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

void Deliveries::adopt(protocol::OfferRecord& offer) {
    for (const auto& [number, share] : offer.shares) {
        if (share.delivered() < share.taken) due_[{offer.name(), number}].offer = &offer;
        for (const auto& stored : share.unwritten) blobs_[stored.blob];
    }
}

bool Deliveries::take(protocol::OfferRecord& offer, std::uint32_t number, const std::string& blob,
                      protocol::Report& report) {
    auto& share = offer.shares[number];
    const auto serial = ++share.taken;
    const bool is_copied = !offer.job.spec.copied_folder().empty();
    bool is_needed = is_copied ? offer.is_first_form && (!report.files.empty() || has_an_end(report))
                               : has_an_end(report) && !folders_with_journals(offer.job.spec).empty();
    for (auto& task : report.tasks) {
        make_harmless(task);
        if (task.start) share.node = task.start->placement.node;
        if (task.start || task.outcome) std::tie(share.task, share.reruns) = std::tie(task.task, task.reruns);
        is_needed = is_needed || (has_output(task, offer.job.spec) && !offer.job.spec.shares("/"));
    }
    if (is_copied && report.changes) {
        auto& lists = share.undelivered;
        // The first may be on its way.
        if (lists.size() < 2 || lists.back().list.is_built_on) lists.push_back({.first_report = serial});
        auto after = std::move(lists.back().list.after);
        std::erase_if(after, is_delivered_);
        lists.back().list = *report.changes;
        add_all(lists.back().list.after, after);
        lists.back().report = serial;
    }
    if (share.delivered() == serial && !is_needed) return false;
    auto& due = due_[{offer.name(), number}];
    due.offer = &offer;
    if (!is_needed) return false;
    share.unwritten.push_back({serial, blob, share.node});
    protocol::Report kept{.files = std::exchange(report.files, {})};
    for (auto& task : report.tasks)
        kept.tasks.push_back({.task = task.task,
                              .start = task.start,
                              .output = std::exchange(task.output, {}),
                              .error = std::exchange(task.error, {}),
                              .outcome = task.outcome,
                              .warnings = task.warnings,
                              .reruns = task.reruns});
    // What piles up behind a full disk stays out of memory.
    blobs_[blob] = due.output.failure ? std::nullopt : std::optional(std::move(kept));
    return true;
}

void Deliveries::conclude(const Key& key, Words spent) {
    const auto& due = due_.at(key);
    auto* const offer = due.offer;
    const auto& share = offer->shares.at(key.second);
    Progress progress{offer, key.second, std::move(spent)};
    if (share.delivered() == share.taken && !due.output.is_busy && !due.results.is_busy) due_.erase(key);
    listener_(std::move(progress));
}

void Deliveries::write_output(const Key& key, Due& due, const SharedBackend& backend) {
    auto& unwritten = due.offer->shares.at(key.second).unwritten;
    std::vector<Undone> batch;
    for (const auto& stored : unwritten | std::views::take(reports_at_once))
        batch.push_back({stored, std::exchange(blobs_[stored.blob], std::nullopt)});
    due.output.is_busy = true;
    ++writing_;
    using Written = std::pair<std::size_t, Result<>>; // how many, and what stopped the rest
    threads_->run(
        [backend, to = target_of(*due.offer, key.second, locate_),
         batch = std::move(batch)] mutable -> Result<Written> {
            Written done;
            auto& [count, result] = done;
            while (count < batch.size() && (result = write_report(*backend, to, batch[count], batch[0].stored.serial)))
                ++count;
            return done;
        },
        [this, key, &due, &unwritten](const Result<Written>& tried) {
            const auto done = tried ? *tried : Written(0, std::unexpected(tried.error()));
            --writing_;
            due.output.end(done.second);
            Words spent;
            for (const auto& stored : unwritten | std::views::take(done.first))
                blobs_.erase(spent.emplace_back(stored.blob));
            unwritten.erase(unwritten.begin(), unwritten.begin() + std::ssize(spent));
            conclude(key, std::move(spent));
        });
}

void Deliveries::bring_results(const Key& key, Due& due, const SharedBackend& backend) {
    auto& share = due.offer->shares.at(key.second);
    auto to = target_of(*due.offer, key.second, locate_);
    const auto errors = to.streams(share.task, share.node, share.reruns).error;
    // Of those that nothing builds on, only the last is needed.
    auto& lists = share.undelivered;
    if (lists.size() > 1 && !lists[0].list.is_built_on && std::ranges::all_of(lists[1].list.after, is_delivered_) &&
        has_its_turn(due, share, 1)) {
        lists[1].first_report = lists[0].first_report;
        lists.erase(lists.begin());
    }
    const auto serial = lists.front().report;
    due.results.is_busy = true;
    ++bringing_;
    threads_->run(
        [backend, run = std::move(to.run), errors, changes = lists.front().list.name, serial] -> Result<> {
            auto& store = *TRY(backend->files());
            const auto warnings = TRY(projects::bring_home(store, run, changes));
            if (warnings.empty()) return {};
            auto teller = run;
            teller.name += "/warnings";
            TRY(projects::write_output(store, teller, {static_cast<std::int64_t>(serial)},
                                       {warnings_for(errors, warnings)}));
            return projects::mark_told(*store.index, run);
        },
        [this, key, &due, &share](const Result<>& result) {
            --bringing_;
            due.results.end(result);
            if (result) {
                share.delivered_changes = share.undelivered.front().list.serial;
                share.undelivered.erase(share.undelivered.begin());
            }
            conclude(key, {});
        });
}

void Deliveries::act(const SharedBackend& backend) {
    const auto is_ready = [](const Activity& activity) { return !activity.is_busy && activity.backoff.is_over(); };
    for (auto& [key, due] : due_) {
        const auto& share = due.offer->shares.at(key.second);
        if (!share.unwritten.empty() && is_ready(due.output) && writing_ < most_writing)
            write_output(key, due, backend);
        if (!share.undelivered.empty() && is_ready(due.results) && bringing_ < most_bringing &&
            has_its_turn(due, share, 0) && std::ranges::all_of(share.undelivered.front().list.after, is_delivered_))
            bring_results(key, due, backend);
    }
}

// A list's warnings follow the output, and must not be written to a file that is then emptied.
bool Deliveries::has_its_turn(const Due& due, const protocol::OfferRecord::Share& share, std::size_t list) {
    return share.unwritten.empty() || share.unwritten.front().serial > share.undelivered[list].report ||
           due.output.failure;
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

std::string Deliveries::obstacle(const std::string& offer, std::uint32_t share) const {
    const auto due = due_.find({offer, share});
    if (due == due_.end()) return "";
    for (const auto& failure : {due->second.results.failure, due->second.output.failure}) {
        if (failure) return failure->what;
    }
    return "";
}

bool Deliveries::settle(const protocol::OfferRecord& offer) {
    const auto is_hopeless = [](const Activity& activity, bool has_work) {
        return !activity.is_busy && (!has_work || (activity.failure && !is_passing(*activity.failure)));
    };
    for (auto due = due_.lower_bound({offer.name(), 0}); due != due_.end() && due->first.first == offer.name();) {
        auto& share = due->second.offer->shares.at(due->first.second);
        if (!is_hopeless(due->second.output, !share.unwritten.empty()) ||
            !is_hopeless(due->second.results, !share.undelivered.empty()))
            return false;
        for (const auto& stored : std::exchange(share.unwritten, {})) blobs_.erase(stored.blob);
        share.undelivered.clear();
        due = due_.erase(due);
    }
    return true;
}

} // namespace stint::engines::remote
