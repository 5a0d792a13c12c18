#pragma once

#include "usage/own_jobs.hpp"
#include "usage/store.hpp"

namespace stint::usage {

// Azure ends every job by then, so a run that seems to go on for longer is only a stuck record.
inline constexpr auto longest_run = std::chrono::days(21);

struct WorkspaceBooks {
    std::string cluster;
    std::string key;
    Catalog catalog;
    Tariff tariff;
};

// Counts each stored run of the workspace once, and the nodes that were idle between them.
Result<> tally_runs(Store& store, const WorkspaceBooks& books, OwnJobs& own_jobs, Tally& tally);

} // namespace stint::usage
