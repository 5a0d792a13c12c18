#pragma once

#include "os/poller.hpp"
#include "os/spawn.hpp"
#include "protocol/home.hpp"

namespace stint::engines::local {

// Starts the node's meter, keeps it there between jobs, and replaces it if it dies.
// An agent cannot do this, since all that it starts ends with its job.
class MeterKeeper {
public:
    MeterKeeper(const protocol::Home& home, os::Starter start) : home_name_(home.controller_socket()), start_(start) {}

    // Where the meter for a job with these variables listens. Jobs that agree on what to measure share one.
    std::string meter_for(const Environment& job);
    // Whether it was started so lately that it may not have read its counters yet.
    [[nodiscard]] bool is_new(const std::string& meter) const;
    void watch(os::Poller& poller);

private:
    struct Kept {
        Environment variables;
        os::Fd link;
        os::Tick next_start;
    };

    void reach(const std::string& name, Kept& meter) const;

    std::string home_name_;
    os::Starter start_;
    std::map<std::string, Kept> meters_;
};

} // namespace stint::engines::local
