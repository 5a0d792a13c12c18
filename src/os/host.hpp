// Facts about this machine, this user and this process.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace stint::os {

// Counts from boot and never jumps, so time limits survive a change of the date.
using Tick = std::chrono::steady_clock::time_point;

// Takes the place of the system's clock, and of threads, for a simulation.
struct SimulatedClock {
    Instant now;

    static const SimulatedClock*& in_use() {
        static const SimulatedClock* clock = nullptr;
        return clock;
    }
};

inline Tick tick() {
    const auto* const simulated = SimulatedClock::in_use();
    return simulated != nullptr ? Tick(simulated->now.time_since_epoch()) : std::chrono::steady_clock::now();
}
inline Instant now() {
    const auto* const simulated = SimulatedClock::in_use();
    return simulated != nullptr ? simulated->now : std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

// As `tick`, but it goes on while the machine sleeps.
Duration uptime();
ClockMark clock_mark();

// `pattern` is strftime's. The zone comes from localtime_r, which honours TZ and loads in microseconds.
std::string local_time_text(Instant instant, const char* pattern);

// Without its domain.
std::string host_name();
std::string boot_id();
// 16 hexadecimal digits that nobody can guess.
std::string random_word();

struct User {
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::string name; // the number, for a user that the system does not list
    std::string home;
    std::string shell;
};
const User& current_user();
const std::string& current_group();
// By name or number.
std::optional<std::uint32_t> find_user(const std::string& name);

// Absent when it is unset or empty.
std::optional<std::string> variable(const char* name);
Environment current_environment();
Inheritance current_inheritance();
// Can that process, or with 0 this one, give a child those limits and that niceness? It can only lower its own.
bool can_give(pid_t process, const Inheritance& inheritance);
// The path of the running program.
const std::string& own_program();
// The path by which it was started, which may be a link's.
std::string program_as_called();
std::vector<std::uint32_t> allowed_cpus();
void lift_soft_limits();
// How many this process may have open.
std::size_t descriptor_limit();

} // namespace stint::os
