// Runs that are not yet in their HDF5 file. Each host's part of one is a folder in DATA_OUT/.stint, which holds its
// journal and its regions. The sampler keeps the journal locked for as long as it has a use for it.
#pragma once

#include "meter/journal.hpp"

namespace stint::meter {

inline constexpr std::string_view pending_name = ".stint";

inline std::string pending_folder(const std::string& data_out) { return fmt("{}/{}", data_out, pending_name); }
inline std::string journal_in(const std::string& part) { return part + "/journal"; }
inline std::string regions_in(const std::string& part) { return part + "/regions"; }

struct NewPart {
    std::string folder;
    JournalWriter journal;
};

// It appears with its journal already locked and begun.
Result<NewPart> create_part(const std::string& data_out, const JournalHeader& header);
bool is_being_written(const std::string& part);

// Where there is no HDF5, a part stays after its report is written, and must not be reported again there.
void mark_reported(const std::string& part);

// The oldest part of each host of one launch. A launch's runs follow each other, so those are of one run.
struct PendingRun {
    Words parts; // that of the lowest rank first
    bool has_all_ranks = false;
    bool is_running = false;
    bool is_overdue = false; // nobody who is missing will come now
};

// Leaves out what has been reported. The caller's `own_part` does not count as running.
std::optional<PendingRun> pending_run_of(const std::string& data_out, std::string_view launch,
                                         std::string_view own_part);
// One for each launch, oldest first. Parts that cannot be read are named in `faults`.
std::vector<PendingRun> pending_runs(const std::string& data_out, Words& faults);

// While it lives, nobody else stores runs in the folder.
class StoreLock {
public:
    // Waits for it.
    static Result<StoreLock> take(const std::string& data_out);

    StoreLock(StoreLock&&) noexcept = default;
    StoreLock& operator=(StoreLock&&) = delete;
    // Leaves nothing behind, if no run is pending.
    ~StoreLock();

private:
    StoreLock(std::string path, os::Fd file) : path_(std::move(path)), file_(std::move(file)) {}

    std::string path_;
    os::Fd file_;
};

} // namespace stint::meter
