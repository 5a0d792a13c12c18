// How a folder goes up. Only pieces that the store lacks are sent.
#pragma once

#include "projects/file_store.hpp"

#include <atomic>

namespace stint::projects {

struct Source {
    std::string folder;
    Words left_out; // absolute paths
    // For an environment: all that this lets through goes, whatever the rules for projects say.
    std::function<bool(const std::string& path)> software;
};

struct TransferProgress {
    std::atomic<std::uint64_t> bytes_done;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint64_t> files;
};

struct Snapshot {
    std::string listing; // empty if the folder is over the limit
    Instant taken;
    Words stayed; // a line for each reason
    Bytes size;
};

Result<Snapshot> upload(FileStore& store, const Source& source, TransferProgress& progress);
// Sends the files that have appeared after `since`, but for jobs' results, and names them where nodes look.
Result<> upload_additions(FileStore& store, const Source& source, Instant since);
// Sends all that has changed, and names the whole folder where nodes look.
Result<> upload_latest(FileStore& store, const Source& source, const Words& delivered);
// From now on, pruning leaves its objects alone for as long as the listing is in use.
Result<std::string> keep_listing(FileStore& store, const files::Listing& listing);

} // namespace stint::projects
