// How what jobs made comes home.
#pragma once

#include "core/job.hpp"
#include "projects/uploading.hpp"

namespace stint::projects {

// The jobs that share one copy of a folder, and so have one list of changes. Stored: new fields go last.
struct Run {
    std::string name;
    std::string group;  // the runs that were sent together
    std::string writer; // of its objects
    JobId array_id{};
    TaskSet tasks;
    std::string job; // as people know it
    std::string folder;
    Words returned; // if any are named, only these folders come home
    bool is_home_folder = false;
    std::uint32_t umask = 022;
};

// Safe to repeat, and a later list takes the place of an earlier one. Gives what the job is still to be told.
Result<Words> bring_home(FileStore& store, const Run& run, const std::string& changes);
Result<> mark_told(Index& index, const Run& run);

struct Fetched {
    std::uint64_t files = 0; // that the job left
    Words warnings;
};
// Gets a job's results again, into its own folder if none is named. Missing if none are stored.
Result<Fetched> fetch_results(FileStore& store, const JobRef& job, const std::string& folder, std::uint32_t umask,
                              TransferProgress& progress);

// A node has no HDF5, so its monitors leave journals in their output folder. This makes result files of them.
void absorb_journals(Index& index, const std::string& folder, std::uint32_t umask);

// As a shell with that mask would.
Result<> make_folders(const std::string& path, std::uint32_t umask);

} // namespace stint::projects
