// What a job's owner can ask to be told of, and which changes of a job call for it.
#pragma once

#include "core/job.hpp"

#include <set>

namespace stint {

// Stored: new values and fields go last.
enum class Occasion : std::uint8_t {
    Begin,
    End,
    Fail,
    Requeue,
    InvalidDependency,
    TimeLimit,
    TimeLimit90,
    TimeLimit80,
    TimeLimit50,
};

// As in --mail-type.
std::string_view name_of(Occasion occasion);

struct Notification {
    enum class Channel : std::uint8_t { Mail, Notify };

    Occasion occasion = Occasion::End;
    JobId job{};
    std::uint32_t restarts = 0; // tells which run
    bool is_of_array = false;   // as a whole; `job` is then the array's id
    Channel channel = Channel::Mail;
    Instant happened;

    // The same for two that would say the same.
    [[nodiscard]] std::string key() const;
};

// A job's `mail_events`, which every dialect writes in Slurm's words.
class Subscription {
public:
    explicit Subscription(std::string_view events);

    [[nodiscard]] bool has(Occasion occasion) const { return occasions_.contains(occasion); }
    [[nodiscard]] bool empty() const { return occasions_.empty(); }
    [[nodiscard]] bool is_by_task() const { return is_by_task_; }
    // An end is told once, as the most particular thing that was asked for.
    [[nodiscard]] std::optional<Occasion> for_end(State state) const;
    // The shares of its time limit that a running job has used up.
    [[nodiscard]] std::vector<Occasion> for_time_used(const Job& job, Instant now) const;
    [[nodiscard]] bool follows_time() const;

private:
    std::set<Occasion> occasions_;
    bool is_by_task_ = false;
};

// A job that was cancelled has not.
constexpr bool has_failed(State state) {
    return is_finished(state) && state != State::Completed && state != State::Cancelled;
}

} // namespace stint
