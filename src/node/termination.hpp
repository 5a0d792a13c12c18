#pragma once

#include "os/poller.hpp"

#include <csignal>

namespace stint::node {

// Whether the engine has begun to end this node's processes.
class Termination {
public:
    // Otherwise SIGTERM ends this process at once.
    Result<> catch_it() {
        signals_ = TRY(os::Signals::catch_these({SIGTERM}));
        return {};
    }
    [[nodiscard]] bool has_come() const { return has_come_; }
    void watch(os::Poller& poller) {
        if (signals_) signals_->watch(poller, [this](int) { has_come_ = true; });
    }
    void await(Duration patience) {
        if (has_come_) return;
        os::Poller poller;
        watch(poller);
        poller.wake_after(patience);
        poller.wait();
    }

private:
    std::optional<os::Signals> signals_;
    bool has_come_ = false;
};

} // namespace stint::node
