#include "os/poller.hpp"

#include <algorithm>
#include <csignal>
#include <sys/signalfd.h>
#include <unistd.h>

namespace stint::os {

void Poller::watch(int descriptor, short events, Handler handler) {
    if (descriptor < 0) return;
    watched_.push_back({descriptor, events, 0});
    handlers_.push_back(std::move(handler));
}

void Poller::wake_at(std::optional<Tick> time) {
    if (time && (!wake_ || *time < *wake_)) wake_ = time;
}

void Poller::wait() {
    const auto left = std::clamp<std::chrono::nanoseconds>(wake_.value_or(Tick{}) - tick(), {}, std::chrono::hours(1));
    const timespec timeout{std::chrono::floor<Seconds>(left).count(), (left % Seconds(1)).count()};
    if (ppoll(watched_.data(), watched_.size(), wake_ ? &timeout : nullptr, nullptr) <= 0) return;
    for (std::size_t at = 0; at < watched_.size(); ++at) {
        if (watched_[at].revents != 0) handlers_[at]();
    }
}

Result<Signals> Signals::catch_these(std::initializer_list<int> numbers) {
    sigset_t set{};
    for (const int number : numbers) sigaddset(&set, number);
    // An ignored SIGCHLD, which exec passes on, would make children vanish unreaped.
    if (sigismember(&set, SIGCHLD) == 1) (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    Fd fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd) return system_error("catch signals");
    return Signals(std::move(fd));
}

void Signals::watch(Poller& poller, std::function<void(int)> handler) const {
    poller.on_readable(fd_.get(), [this, handler = std::move(handler)] {
        for (signalfd_siginfo info{}; read(fd_.get(), &info, sizeof info) > 0;)
            handler(static_cast<int>(info.ssi_signo));
    });
}

void pause_for(Duration delay) {
    Poller poller;
    poller.wake_after(delay);
    poller.wait();
}

} // namespace stint::os
