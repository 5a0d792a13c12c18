#pragma once

#include "os/backoff.hpp"
#include "os/thread_pool.hpp"

#include <deque>

namespace stint::node {

// Does its work in order, off the loop, and tries each piece until it succeeds. So an outage only delays.
class RetryQueue {
public:
    explicit RetryQueue(os::ThreadPool& threads) : threads_(&threads) {}

    // `work` runs on a thread and must own all that it uses. `done` gets its value on the loop's thread.
    template <class Work, class Done> void add(Work work, Done done) {
        entries_.push_back([work = std::move(work), done = std::move(done)] -> Result<Sequel> {
            return Sequel([value = TRY(work()), done] { done(value); });
        });
        act();
    }
    void act();
    void watch(os::Poller& poller) const;

    [[nodiscard]] bool is_idle() const { return entries_.empty(); }
    // The last failure, if there has been nothing else for that long.
    [[nodiscard]] Result<> check(Duration patience) const;

private:
    using Sequel = std::function<void()>;

    os::ThreadPool* threads_;
    std::deque<std::function<Result<Sequel>()>> entries_;
    bool is_busy_ = false;
    os::Backoff backoff_{Seconds(5)};
    std::optional<os::Tick> failing_since_;
    Error failure_;
};

// How long such a failure is worth waiting out.
Duration patience_with(const Error& error);
// Waits a little first.
bool may_try_again(const Error& error, os::Tick since);

// For what must be had before any job can begin.
template <class Try> auto persist(const Try& attempt) -> decltype(attempt()) {
    for (const auto since = os::tick();;) {
        if (auto done = attempt(); done || !may_try_again(done.error(), since)) return done;
    }
}

} // namespace stint::node
