#pragma once

#include "os/fd.hpp"
#include "os/host.hpp"

#include <functional>
#include <poll.h>

namespace stint::os {

// One turn of an event loop: everyone says what they wait for, then `wait` runs the handlers of what
// happened. Nothing outlives the turn, so there are no registrations to keep in step with their
// owners; a handler must only leave the objects of other handlers alive.
class Poller {
public:
    using Handler = std::function<void()>;

    void on_readable(int descriptor, Handler handler) { watch(descriptor, POLLIN, std::move(handler)); }
    void on_writable(int descriptor, Handler handler) { watch(descriptor, POLLOUT, std::move(handler)); }
    void wake_at(std::optional<Tick> time);
    void wake_after(Duration delay) { wake_at(tick() + delay); }
    [[nodiscard]] std::optional<Tick> wake_time() const { return wake_; }
    void wait();

private:
    void watch(int descriptor, short events, Handler handler);

    std::vector<pollfd> watched_;
    std::vector<Handler> handlers_;
    std::optional<Tick> wake_;
};

// Blocks some signals and delivers them through a descriptor instead.
class Signals {
public:
    static Result<Signals> catch_these(std::initializer_list<int> numbers);
    void watch(Poller& poller, std::function<void(int)> handler) const;

private:
    explicit Signals(Fd fd) : fd_(std::move(fd)) {}
    Fd fd_;
};

void pause_for(Duration delay);

} // namespace stint::os
