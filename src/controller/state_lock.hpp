#pragma once

#include "os/fd.hpp"
#include "protocol/home.hpp"

#include <optional>

namespace stint::controller {

// The right to be the controller of a state folder.
//
// A lock keeps out other processes. It is not enough against other hosts: NFS may keep locks local,
// and jobs run on after their controller. So the link `holder` also names the host, until that host
// has no job left running. Being a link, it can be written on a full disk. `holder.identity` lets that host know itself
// again under a new name.
class StateLock {
public:
    // Absent if another controller on this host is serving already.
    static Result<std::optional<StateLock>> acquire(const protocol::Home& home);
    // Lets another host have the ledger.
    void vacate() const;
    // False once the state folder has been removed or replaced.
    [[nodiscard]] bool holds() const;

private:
    StateLock(protocol::Home home, os::Fd lock) : home_(std::move(home)), lock_(std::move(lock)) {}

    protocol::Home home_;
    os::Fd lock_;
};

} // namespace stint::controller
