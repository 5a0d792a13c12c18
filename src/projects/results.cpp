#include "projects/results.hpp"

#include "files/exclusions.hpp"
#include "meter/pending_runs.hpp"
#include "os/capture.hpp"
#include "os/log.hpp"
#include "projects/home_record.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>
#include <ranges>

namespace stint::projects {
namespace {

constexpr std::size_t most_warnings = 20;

// Output files are opened by name, so such a link would let a job write anywhere.
bool leads_outside(const std::string& path, std::string_view target, const std::string& folder) {
    const bool is_absolute = target.starts_with('/');
    if (is_absolute && !files::is_within(target, folder)) return true;
    auto room = is_absolute ? 0 : std::ranges::count(path, '/');
    for (const auto& part : split_list(target.substr(is_absolute ? folder.size() : 0), "/")) {
        if (part == ".." ? --room < 0 : files::is_version_control(part)) return true;
        if (part != ".." && part != ".") room = 0; // it may be a link itself
    }
    return false;
}

// A node chooses the names, so none is trusted.
std::optional<std::string> objection(const Run& run, const Index& index, const std::string& path,
                                     const files::Change& change) {
    const auto parts = split(path, '/');
    const auto is_returned = [&](const auto& folder) { return files::is_within(path, folder); };
    const auto is_reserved = [](auto part) {
        return files::is_version_control(part) || part.starts_with(files::staging_prefix);
    };
    const auto is_off_limits = [&](const std::string& whole) {
        return files::is_within(whole, index.state()) ||
               (run.is_home_folder && whole.find("/.", run.folder.size() - 1) == run.folder.size());
    };
    if (!files::is_plain_path(path) || std::ranges::any_of(parts, is_reserved) ||
        (!run.returned.empty() && std::ranges::none_of(run.returned, is_returned)) ||
        is_off_limits(os::absolute_path(path, run.folder)))
        return fmt("{} does not come back, since no job may write there", path);
    if (!change.now || change.now->kind != files::Version::Kind::Link) return std::nullopt;
    const auto& target = change.now->target;
    if (leads_outside(path, target, run.folder) || (run.is_home_folder && ('/' + target).contains("/.")))
        return fmt("the link {} -> {} does not come back, since it leads out of the folder", path, target);
    return std::nullopt;
}

using Amendment = std::function<void(const std::string& path, const files::Change*& delivered, bool& is_wanted)>;

Result<Words> deliver_changes(FileStore& store, const Run& run, const files::Changes& changes,
                              const Amendment& amend = {}, files::Progress progress = {}) {
    HomeRecord record(store, run.name, run.folder, changes);
    const auto delivered = TRY(record.delivered());
    std::vector<files::Arrival> arrivals;
    for (const auto& [path, change] : changes.by_path) {
        const auto found = delivered.find(path);
        const auto* last = found == delivered.end() ? nullptr : &found->second;
        bool is_wanted = true;
        if (amend) amend(path, last, is_wanted);
        auto arrival = is_wanted ? files::Arrival::of(path, change, last) : std::nullopt;
        if (!arrival) continue;
        if (auto reason = objection(run, *store.index, path, change)) record.say(std::move(*reason));
        else arrivals.push_back(std::move(*arrival));
    }
    TRY(record.commit());
    if (!arrivals.empty()) {
        TRY(make_folders(run.folder, run.umask));
        auto folder = TRY(files::Folder::open(run.folder));
        TRY(deliver(folder, store.store, record, {run.name, run.job, true, run.umask, std::move(progress)},
                    std::move(arrivals)));
    }
    for (const auto& [path, change] : changes.by_path) {
        if (os::base_name(path) == meter::pending_name && !objection(run, *store.index, path, change))
            absorb_journals(*store.index, os::parent_directory(os::absolute_path(path, run.folder)), run.umask);
    }
    Words warnings;
    TRY(store.index->use([&](ledger::Database& database) {
        return database.run("SELECT text FROM warnings WHERE run = ? AND NOT is_said ORDER BY rowid", {run.name},
                            [&](const auto& row) -> Result<> {
                                warnings.emplace_back(row.bytes(0));
                                return {};
                            });
    }));
    if (const auto count = warnings.size(); count > most_warnings) {
        warnings.resize(most_warnings);
        warnings.push_back(fmt("and likewise for {} more files", count - most_warnings));
    }
    return warnings;
}

struct StoredRun {
    Run run;
    std::string changes;
};

// The newest first.
Result<std::vector<StoredRun>> stored_runs(FileStore& store, const JobRef& job) {
    std::vector<StoredRun> runs;
    TRY(store.index->use([&](ledger::Database& database) {
        return database.run("SELECT record, changes FROM results WHERE array_id = ? AND store = ? ORDER BY rowid DESC",
                            {std::int64_t{std::to_underlying(job.id)}, store.key}, [&](const auto& row) -> Result<> {
                                auto run = TRY(record_in<Run>(database, row, 0));
                                if (job.tasks.empty() || !run.tasks.common(job.tasks).empty())
                                    runs.emplace_back(std::move(run), std::string(row.bytes(1)));
                                return {};
                            });
    }));
    return runs;
}

} // namespace

Result<> make_folders(const std::string& path, std::uint32_t umask) {
    if (os::exists(path)) return {};
    TRY(make_folders(os::parent_directory(path), umask));
    if (mkdir(path.c_str(), 0700) != 0) return errno == EEXIST ? Result<>() : os::system_error("create", path);
    const auto made = os::status_of(path);
    chmod(path.c_str(), (0777U & ~umask) | (made ? made->st_mode & S_ISGID : 0));
    return {};
}

void absorb_journals(Index& index, const std::string& folder, std::uint32_t umask) {
    if (!os::exists(meter::pending_folder(folder))) return;
    const std::scoped_lock lock(index.placing_results);
    const auto program = protocol::report_program();
    const auto said =
        os::capture({.program = program, .arguments = {program, "absorb", folder}, .inheritance = {.umask = umask}},
                    std::chrono::hours(1));
    if (!said || !said->errors.empty()) os::log(said ? trim(said->errors) : said.error().what);
}

Result<Words> bring_home(FileStore& store, const Run& run, const std::string& changes) {
    const auto list = TRY(files::get_list<files::Changes>(store.store, changes));
    std::set objects{changes};
    for (const auto& [path, change] : list.by_path) {
        if (change.now) add_objects(objects, *change.now);
    }
    const auto held = protocol::encode(Words(objects.begin(), objects.end()));
    TRY(store.index->use(
        [&](ledger::Database& database) {
            return database.run("REPLACE INTO results VALUES (?, ?, ?, ?, 0, ?, ?, ?)",
                                {run.name, store.key, std::int64_t{std::to_underlying(run.array_id)}, column(os::now()),
                                 changes, ledger::Blob{held}, ledger::Blob{protocol::encode(run)}});
        },
        Index::Durability::PowerCut));
    auto warnings = TRY(deliver_changes(store, run, list));
    TRY(store.index->use([&](ledger::Database& database) {
        return database.run("UPDATE results SET is_home = 1 WHERE run = ?", {run.name});
    }));
    return warnings;
}

Result<> mark_told(Index& index, const Run& run) {
    return index.use([&](ledger::Database& database) {
        return database.run("UPDATE warnings SET is_said = 1 WHERE run = ?", {run.name});
    });
}

Result<Fetched> fetch_results(FileStore& store, const JobRef& job, const std::string& folder, std::uint32_t umask,
                              TransferProgress& progress) {
    auto runs = TRY(stored_runs(store, job));
    if (runs.empty())
        return fail(Fault::Missing, "no results are stored: it has left no files, or ended over seven days ago");
    Fetched fetched;
    std::map<std::string, std::string> groups; // that left each path last
    for (auto& [run, name] : runs) {
        if (!folder.empty() && !os::same_file(folder, run.folder)) {
            run.name += ' ' + folder;
            run.folder = folder;
        }
        run.umask = umask;
        auto changes = TRY(files::get_list<files::Changes>(store.store, name));
        for (auto& [path, change] : changes.by_path) {
            // A job that was requeued began with what its earlier run had left.
            const auto [group, is_first] = groups.try_emplace(path, run.group);
            if (group->second != run.group) change.now.reset();
            if (!change.now || !change.now->is_file()) continue;
            fetched.files += is_first ? 1 : 0;
            progress.bytes += change.now->size();
            // Even one whose mode alone changed is wanted, if it is missing.
            if (!os::exists(os::absolute_path(path, run.folder))) change.seen.reset();
        }
        progress.files = fetched.files;
        const auto amend = [&](const std::string& path, const files::Change*& delivered, bool& is_wanted) {
            const auto& change = changes.by_path.at(path);
            is_wanted = change.now.has_value();
            // Lines that were added once must not be added again.
            if (change.rewrites != 0 || !change.seen) delivered = nullptr;
        };
        auto warnings =
            TRY(deliver_changes(store, run, changes, amend, [&](auto bytes) { progress.bytes_done += bytes; }));
        TRY(mark_told(*store.index, run));
        std::ranges::move(warnings, std::back_inserter(fetched.warnings));
    }
    return fetched;
}

} // namespace stint::projects
