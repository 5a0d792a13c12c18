#include "meter/pending_runs.hpp"

#include "core/fingerprint.hpp"
#include "os/files.hpp"
#include "os/named_lock.hpp"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <set>
#include <sys/file.h>
#include <sys/statfs.h>
#include <unistd.h>

namespace stint::meter {
namespace {

// Some file systems keep each machine's locks to itself, so another's sampler is also known by its writing.
constexpr Seconds silence_of_the_dead{30};
constexpr Seconds overdue_after{60};
// The folder is removed when it is empty, perhaps just after another has made sure that it is there.
constexpr int most_tries = 100;

std::string launch_prefix(std::string_view launch) { return fmt("{:016x}.", fingerprint(launch)); }
std::string report_mark(const std::string& part) { return part + "/reported"; }

Seconds silence_of(const std::string& part) {
    const auto status = os::status_of(journal_in(part));
    return Seconds(status ? epoch_seconds(os::now()) - status->st_mtime : 0);
}

struct Part {
    std::string folder;
    Journal journal;
    bool is_locked = false;
};

// Each is named LAUNCH.START.HOST, so a launch's come oldest first.
Words part_folders(const std::string& data_out) {
    Words folders;
    for (const auto& name : os::list_directory(pending_folder(data_out))) {
        if (split(name, '.').size() == 3 && name.find('.') + 1 == launch_prefix("").size())
            folders.push_back(fmt("{}/{}", pending_folder(data_out), name));
    }
    std::ranges::sort(folders);
    return folders;
}

// The lock is asked about before this reads: once it is free, nothing more will be written.
void add_part(std::vector<Part>& parts, const std::string& folder, bool is_locked, Words& faults) {
    const auto host = split(folder, '.').back();
    if (std::ranges::contains(parts, host, [](const Part& part) { return split(part.folder, '.').back(); })) return;
    if (auto journal = read_journal(journal_in(folder), Reach::WithoutSamples))
        parts.push_back({folder, std::move(*journal), is_locked});
    else if (os::exists(journal_in(folder))) faults.push_back(journal.error().what);
    else rmdir(folder.c_str()); // NFS keeps a folder while a file that was in it is open
}

// Containers on one machine each have their own mount.
bool may_hide_lock(const std::string& part, const JournalHeader& header) {
    constexpr long fuse = 0x65735546;
    struct statfs system{};
    return header.boot != os::boot_id() ||
           (header.host != os::host_name() && (statfs(part.c_str(), &system) != 0 || system.f_type == fuse));
}

PendingRun run_of(std::vector<Part>& parts) {
    std::ranges::sort(parts, {}, [](const Part& part) {
        return part.journal.ranks.empty() ? ~0U : std::ranges::min(part.journal.ranks);
    });
    PendingRun run{.is_overdue = true};
    std::set<std::uint32_t> ranks;
    for (const auto& [folder, journal, is_locked] : parts) {
        run.parts.push_back(folder);
        ranks.insert(journal.ranks.begin(), journal.ranks.end());
        const bool may_be_hidden = !journal.is_complete && may_hide_lock(folder, journal.header);
        run.is_running = run.is_running || is_locked || (may_be_hidden && silence_of(folder) < silence_of_the_dead);
        // A sampler that never ended was killed, and its launch with it.
        run.is_overdue = run.is_overdue && (!journal.is_complete || silence_of(folder) > overdue_after ||
                                            os::exists(report_mark(folder)));
    }
    run.has_all_ranks = ranks.size() >= parts.front().journal.header.ranks;
    return run;
}

} // namespace

Result<NewPart> create_part(const std::string& data_out, const JournalHeader& header) {
    const auto name =
        fmt("{}{:016x}.{}", launch_prefix(header.launch), header.started.time_since_epoch().count(), header.host);
    const auto draft = fmt("{}/.{}", pending_folder(data_out), name);
    TRY(os::make_directories(data_out, 0777));
    auto made = os::make_directories(draft, 0777);
    for (int tries = 0; !made && tries < most_tries; ++tries) made = os::make_directories(draft, 0777);
    TRY(made);
    auto file = TRY(os::open_file(journal_in(draft), O_WRONLY | O_CREAT | O_EXCL, 0666));
    (void)os::try_lock(file);
    NewPart part{fmt("{}/{}", pending_folder(data_out), name), JournalWriter(std::move(file), header)};
    made = part.journal.flush();
    part.journal.publish();
    if (made && std::rename(draft.c_str(), part.folder.c_str()) != 0) made = os::system_error("create", part.folder);
    if (!made) os::remove_tree(draft);
    TRY(made);
    return part;
}

bool is_being_written(const std::string& part) {
    // Shared, so that two who ask at once do not take each other for the writer.
    const auto file = os::open_file(journal_in(part), O_RDONLY);
    return os::base_name(part).starts_with('.') ||
           (file && flock(file->get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
}

void mark_reported(const std::string& part) { (void)os::write_file(report_mark(part), "", 0666); }

std::optional<PendingRun> pending_run_of(const std::string& data_out, std::string_view launch,
                                         std::string_view own_part) {
    std::vector<Part> parts;
    Words faults;
    for (const auto& folder : part_folders(data_out)) {
        if (!os::base_name(folder).starts_with(launch_prefix(launch)) || os::exists(report_mark(folder))) continue;
        add_part(parts, folder, folder != own_part && is_being_written(folder), faults);
    }
    return parts.empty() ? std::nullopt : std::optional(run_of(parts));
}

std::vector<PendingRun> pending_runs(const std::string& data_out, Words& faults) {
    const auto prefix_size = launch_prefix("").size();
    std::map<std::string, std::vector<Part>> by_launch;
    std::set<std::string> running; // whose journals need not be read, and may be a week long
    for (const auto& folder : part_folders(data_out)) {
        const auto launch = os::base_name(folder).substr(0, prefix_size);
        if (is_being_written(folder)) running.insert(launch);
        else add_part(by_launch[launch], folder, false, faults);
    }
    std::vector<PendingRun> runs;
    for (auto& [launch, parts] : by_launch) {
        if (parts.empty()) continue;
        runs.push_back(run_of(parts));
        runs.back().is_running = runs.back().is_running || running.contains(launch);
    }
    std::ranges::sort(runs, {}, [&](const PendingRun& run) { return os::base_name(run.parts[0]).substr(prefix_size); });
    return runs;
}

Result<StoreLock> StoreLock::take(const std::string& data_out) {
    const auto path = pending_folder(data_out) + "/lock";
    for (int tries = 1; true; ++tries) {
        mkdir(pending_folder(data_out).c_str(), 0777);
        auto file = os::lock_by_name(path, 0666);
        if (file) return StoreLock(path, std::move(*file));
        if (errno != ENOENT || tries == most_tries) return std::unexpected(file.error());
    }
}

StoreLock::~StoreLock() {
    if (!file_) return;
    os::remove_file(path_);
    file_.close();
    rmdir(os::parent_directory(path_).c_str());
}

} // namespace stint::meter
