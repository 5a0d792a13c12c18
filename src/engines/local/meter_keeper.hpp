#pragma once

#include "os/poller.hpp"
#include "protocol/home.hpp"

namespace stint::engines::local {

// Starts the node's meter, keeps it there between jobs, and replaces it if it dies.
// An agent cannot do this, since all that it starts ends with its job.
class MeterKeeper {
public:
    explicit MeterKeeper(const protocol::Home& home) : home_name_(home.controller_socket()) {}

    // Where the meter for a job with these variables listens. Jobs that agree on what to measure share one.
    std::string meter_for(const Environment& job);
    void watch(os::Poller& poller);

private:
    struct Kept {
        Environment variables;
        os::Fd link;
        os::Tick next_start;
    };

    static void reach(const std::string& name, Kept& meter);

    std::string home_name_;
    std::map<std::string, Kept> meters_;
};

} // namespace stint::engines::local
