#include "os/watch_set.hpp"

#include <array>
#include <sys/epoll.h>

namespace stint::os {

bool WatchSet::add(const Fd& fd, std::uint64_t number) {
    if (!epoll_) epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
    epoll_event event{.events = EPOLLIN, .data = {.u64 = number}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd.get(), &event) == 0;
}

void WatchSet::remove(const Fd& fd) { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd.get(), nullptr); }

void WatchSet::watch(Poller& poller, std::function<void(std::uint64_t)> on_readable) const {
    poller.on_readable(epoll_.get(), [this, on_readable = std::move(on_readable)] {
        std::array<epoll_event, 64> events{};
        const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
        for (int at = 0; at < count; ++at) on_readable(std::uint64_t{events.at(static_cast<std::size_t>(at)).data.u64});
    });
}

} // namespace stint::os
