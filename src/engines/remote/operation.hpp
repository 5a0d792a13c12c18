#pragma once

#include "os/backoff.hpp"
#include "os/log.hpp"
#include "os/thread_pool.hpp"

namespace stint::engines::remote {

// What is being done to one thing in a store or at a service: one step at a time, and after a failure ever later.
class Operation {
public:
    [[nodiscard]] bool is_ready() const { return !is_busy_ && backoff_.is_over(); }
    [[nodiscard]] bool is_busy() const { return is_busy_; }
    [[nodiscard]] std::optional<os::Tick> next_retry() const {
        return backoff_.is_over() ? std::nullopt : std::optional(backoff_.until());
    }
    // That of the last step, if it failed.
    [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

    // `done` gets the Result of `work`, and may destroy this.
    template <class Work, class Done> void start(os::ThreadPool& threads, Work work, Done done) {
        is_busy_ = true;
        threads.run(std::move(work), [this, done = std::move(done)](auto result) mutable {
            is_busy_ = false;
            backoff_.note(result.has_value());
            failure_ = result ? std::nullopt : std::optional(result.error());
            if (!result) os::log(result.error().what);
            done(std::move(result));
        });
    }

    // There are new credentials.
    void forget_failure() {
        backoff_ = {};
        if (failure_ && failure_->fault == Fault::NeedsLogin) failure_.reset();
    }

private:
    bool is_busy_ = false;
    os::Backoff backoff_;
    std::optional<Error> failure_;
};

} // namespace stint::engines::remote
