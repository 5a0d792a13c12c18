#pragma once

#include "os/poller.hpp"
#include "os/spawn.hpp"
#include "protocol/home.hpp"

namespace stint::engines::local {

// The controller's end of the launcher (agent/launcher.hpp), which is started when first needed.
class LauncherLink {
public:
    LauncherLink(protocol::Home home, bool makes_tools, os::Starter start)
        : home_(std::move(home)), makes_tools_(makes_tools), start_(start) {}
    LauncherLink(const LauncherLink&) = delete;
    LauncherLink& operator=(const LauncherLink&) = delete;
    // Says that the controller leaves on purpose, and is not to be started again.
    ~LauncherLink();

    Result<> start_agent(const os::Fd& journal, const os::Fd& listener, const os::Fd& link);
    void watch(os::Poller& poller);

private:
    Result<> start_launcher();

    protocol::Home home_;
    bool makes_tools_;
    os::Starter start_;
    os::Fd socket_;
};

} // namespace stint::engines::local
