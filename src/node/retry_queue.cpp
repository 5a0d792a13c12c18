#include "node/retry_queue.hpp"

#include "os/log.hpp"

namespace stint::node {
namespace {

constexpr auto outage_patience = std::chrono::minutes(30);
// A firewall or a dead link will not mend, but a new role takes a while to apply.
constexpr auto refusal_patience = std::chrono::minutes(2);

} // namespace

Duration patience_with(const Error& error) {
    if (error.fault == Fault::Missing || error.fault == Fault::System) return {};
    return error.fault == Fault::Unreachable ? outage_patience : refusal_patience;
}

bool may_try_again(const Error& error, os::Tick since) {
    if (os::tick() >= since + patience_with(error)) return false;
    os::log(error.what);
    os::pause_for(Seconds(2));
    return true;
}

void RetryQueue::act() {
    if (is_busy_ || entries_.empty() || !backoff_.is_over()) return;
    is_busy_ = true;
    threads_->run(entries_.front(), [this](const Result<Sequel>& sequel) {
        is_busy_ = false;
        backoff_.note(sequel.has_value());
        if (!sequel) {
            failing_since_ = failing_since_.value_or(os::tick());
            os::log((failure_ = sequel.error()).what);
            return;
        }
        failing_since_.reset();
        entries_.pop_front();
        (*sequel)();
        act();
    });
}

void RetryQueue::watch(os::Poller& poller) const {
    if (!is_busy_ && !entries_.empty()) poller.wake_at(backoff_.until());
}

Result<> RetryQueue::check(Duration patience) const {
    return failing_since_ && os::tick() > *failing_since_ + patience ? std::unexpected(failure_) : Result<>();
}

} // namespace stint::node
