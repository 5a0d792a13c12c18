#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

namespace stint {

enum class JobId : std::uint32_t {};
inline std::string to_string(JobId id) { return std::to_string(std::to_underlying(id)); }

// Steps count from 0 within one run of a job; the job's script is a step too.
enum class StepId : std::int32_t { Batch = -1, First = 0 };

using TaskIndex = std::uint32_t;

struct Mebibytes {
    std::uint64_t count = 0;
    auto operator<=>(const Mebibytes&) const = default;
};

struct Bytes {
    std::uint64_t count = 0;
    auto operator<=>(const Bytes&) const = default;
};

// In US dollars.
struct Money {
    std::int64_t millionths = 0;

    static Money dollars(double amount) { return {std::llround(amount * 1e6)}; }
    // $12.50, or $0.085 where cents would hide it
    [[nodiscard]] std::string text() const;
    auto operator<=>(const Money&) const = default;
};

using Seconds = std::chrono::seconds;
using Duration = std::chrono::microseconds;
using Instant = std::chrono::sys_time<Duration>;

// Tells how the clock stood to the machine's own time. `booted` moves only when the clock is set.
struct ClockMark {
    Instant booted;
    Duration slept{}; // since then
};

inline double in_seconds(std::chrono::duration<double> time) { return time.count(); }
inline double in_hours(std::chrono::duration<double, std::ratio<3600>> time) { return time.count(); }
inline Seconds whole_seconds(Duration duration) { return std::chrono::floor<Seconds>(duration); }
inline std::int64_t epoch_seconds(Instant instant) { return whole_seconds(instant.time_since_epoch()).count(); }

} // namespace stint
