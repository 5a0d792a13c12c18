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

    // Can ours, or one that a submitter has lent, give a job these limits?
    bool can_give(const Inheritance& inheritance);
    // Connects to those that are lent, which then end when this controller leaves on purpose.
    void find_lent();
    // `lender` is the launcher's process id, or 0 for ours.
    [[nodiscard]] pid_t choose(const Inheritance& inheritance);
    Result<> start_agent(pid_t lender, const os::Fd& journal, const os::Fd& listener, const os::Fd& link);
    void watch(os::Poller& poller);

private:
    Result<> make_tools();
    Result<> start_launcher();

    protocol::Home home_;
    bool makes_tools_;
    os::Starter start_;
    os::Fd socket_;
    pid_t pid_ = 0; // of the launcher at `socket_`
    std::map<pid_t, os::Fd> lent_;
};

} // namespace stint::engines::local
