#pragma once

#include "os/backoff.hpp"
#include "os/log.hpp"

namespace stint::engines::remote {

// Whether it succeeded. A failure goes to the log.
template <class T> Result<> logged(const Result<T>& result) {
    if (result) return {};
    os::log(result.error().what);
    return std::unexpected(result.error());
}

// Decides when to ask a service a question again: now and then, and whenever a command needs a newer answer.
class Refresh {
public:
    // True once there is an answer to a question put at or after `since`. An error, if the service failed
    // lately, so that commands do not each wait for it to fail again.
    Result<bool> demand(os::Tick since, os::Tick asked);
    // With no `period`, only on demand.
    [[nodiscard]] std::optional<os::Tick> due(std::optional<Duration> period) const;
    // Begins, if it is due.
    bool begin(std::optional<Duration> period);
    void end(Result<> outcome);
    // There is reason to think that the next try will do better.
    void forget_failure() {
        health_ = {};
        backoff_ = {};
    }

    [[nodiscard]] bool is_as_new_as(os::Tick time) const { return answered_ >= time; }
    [[nodiscard]] std::optional<os::Tick> answered() const { return answered_; }
    [[nodiscard]] const Result<>& health() const { return health_; }

private:
    std::optional<os::Tick> answered_; // when the last question that got an answer was put
    std::optional<os::Tick> wanted_;
    std::optional<os::Tick> began_; // of the one under way
    os::Tick ended_;
    Result<> health_;
    os::Backoff backoff_;
};

} // namespace stint::engines::remote
