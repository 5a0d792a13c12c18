// Brings the store up to date. Run history has no query for a whole workspace, nor for what has changed, so each
// experiment is asked for the runs that were created since last time, and for its unfinished ones by name.
#pragma once

#include "usage/store.hpp"

namespace stint::usage {

struct Progress {
    std::size_t experiments = 0;
    std::size_t experiments_read = 0;
    std::size_t runs_read = 0;
};

struct SyncOptions {
    bool reads_all = false;   // even what is stored
    bool needs_prices = true; // they are fetched either way, since a compute may be gone by the next time
    std::function<void(const Progress&)> on_progress;
};

// What could not be read, in sentences. It fails if it could not even list the experiments, or cannot store them.
Result<Words> sync(azure::Workspace& workspace, Store& store, const SyncOptions& options);

// The same of the last sync, which may have been interrupted.
Result<Words> unread_experiments(Store& store);

} // namespace stint::usage
