#pragma once

#include "protocol/channel.hpp"

namespace stint::protocol {

// Tells a waiting user, once, if the process that is to answer cannot: it is stopped, or hangs on a disk.
class StallWatch {
public:
    explicit StallWatch(std::string_view peer) : peer_(peer) {}

    // Before each wait of a loop.
    void watch(os::Poller& poller, const Channel& channel);

private:
    static constexpr Seconds period{3};

    std::string_view peer_;
    std::optional<os::Tick> next_look_ = os::tick() + period;
    int disk_waits_ = 0; // looks in a row
};

// As `Channel::receive`, with a watch on `peer`.
template <class T> std::optional<T> receive_from(std::string_view peer, Channel& channel) {
    for (StallWatch stall(peer); true;) {
        if (auto message = channel.take<T>(); message || !channel.is_open()) return message;
        os::Poller poller;
        channel.watch(poller);
        stall.watch(poller, channel);
        poller.wait();
    }
}

inline constexpr std::string_view the_controller = "the controller";
inline constexpr std::string_view the_agent = "the job's agent";

} // namespace stint::protocol
