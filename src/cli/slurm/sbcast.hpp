#pragma once

#include "cli/jobs.hpp"
#include "os/poller.hpp"

namespace stint::cli {

struct Broadcast {
    std::string source;
    std::string destination; // absolute
    bool replaces = false;
    bool keeps_times = false;
};

// Copies a file to each of the job's nodes, where it appears whole. `signals` are a relay's.
Result<> broadcast(const Enclosing& job, const Broadcast& file, const os::Signals& signals);

} // namespace stint::cli
