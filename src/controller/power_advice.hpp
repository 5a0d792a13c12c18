// What a submission is told of the compute instances that it depends on.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

// The workspace of the instance that the shell is on, if the variables or the config say where that is.
struct HostPlace {
    std::string instance;
    std::string cluster;
    WorkspaceAddress address;
};
std::optional<HostPlace> find_host(const protocol::Shell& shell, const Config& config);

// From what the engines know already.
std::vector<protocol::Notice> power_notices(const Job& job, const Target& target, Instant now);

} // namespace stint::controller
