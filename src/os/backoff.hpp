#pragma once

#include "os/host.hpp"

#include <algorithm>

namespace stint::os {

// Waits twice as long after each failure.
class Backoff {
public:
    Backoff() = default;
    explicit Backoff(Duration longest) : longest_(longest) {}

    void note(bool succeeded) {
        delay_ = succeeded ? Duration{} : std::clamp<Duration>(delay_ * 2, std::chrono::milliseconds(500), longest_);
        until_ = tick() + delay_;
    }
    [[nodiscard]] Tick until() const { return until_; }
    [[nodiscard]] bool is_over() const { return until_ <= tick(); }

private:
    Duration longest_ = Seconds(30);
    Duration delay_{};
    Tick until_;
};

} // namespace stint::os
