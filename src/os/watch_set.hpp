#pragma once

#include "os/poller.hpp"

namespace stint::os {

// Descriptors that are seldom readable. However many there are, they cost a turn of the loop as much as one.
class WatchSet {
public:
    // False if the kernel has no room for it.
    [[nodiscard]] bool add(const Fd& fd, std::uint64_t number);
    void remove(const Fd& fd);
    // `on_readable` is given the number of each.
    void watch(Poller& poller, std::function<void(std::uint64_t)> on_readable) const;

private:
    Fd epoll_;
};

} // namespace stint::os
