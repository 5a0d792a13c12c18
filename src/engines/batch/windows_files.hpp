#pragma once

#include "azure/batch.hpp"
#include "engines/remote/backend.hpp"

namespace stint::engines::batch {

struct WindowsSources {
    azure::Batch* batch;
    azure::Batch::JobName job;
    os::Store* store;
    projects::FileStore* files;
    std::string allocation_folder;
    std::string offer_folder;
};

// Adds the rest of an ended task's streams to its entry, and its outputs/ to the report. If some cannot be had, the
// entry says so, and its outcome is a failure. It waits for the network.
Result<> add_windows_files(protocol::Report& report, protocol::TaskReport& entry, const protocol::OfferRecord& offer,
                           std::uint32_t share, const azure::BatchTask& task, const WindowsSources& sources);

} // namespace stint::engines::batch
