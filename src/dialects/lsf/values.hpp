// Sizes, times and the names of jobs, as LSF reads them.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::lsf {

inline constexpr Bytes kilobyte{1U << 10U};
inline constexpr Bytes megabyte{1U << 20U};

// K, M, G, T, P or E, with or without a B, in either case.
std::optional<Bytes> parse_unit(std::string_view text);
// 4000, 1.5G or 8GB. `unit` is for a bare number.
std::optional<Bytes> parse_size(std::string_view text, Bytes unit);
Mebibytes rounded_up(Bytes size);

// [HOURS:]MINUTES[/HOST], above zero.
std::optional<Seconds> parse_minutes(std::string_view text);
// [[[YEAR:]MONTH:]DAY:]HOUR:MINUTE, in local time. What is left out makes it the next such moment.
std::optional<Instant> parse_moment(std::string_view text, Instant now);

// MIN[,MAX]; gives the least.
std::optional<std::uint32_t> parse_slots(std::string_view text);

struct JobName {
    std::string name;
    TaskSet elements;
    std::uint32_t throttle = 0;
};
// NAME, or NAME[1-9:2,20]%4
Result<JobName> parse_job_name(std::string_view text);
// 7, 7[2] or 7[2-4,9]. An index of 0 means the job itself.
std::optional<JobRef> parse_job_ref(std::string_view text);
// A * stands for any text.
bool matches(std::string_view pattern, std::string_view name);

struct Interval {
    Instant from;
    Instant to; // which is outside it
};

// FROM,TO, or one time for both. Each is [[YEAR/]MONTH/]DAY, HOUR:MINUTE or both; or . for now, .-7 for a week ago,
// or nothing for no bound.
std::optional<Interval> parse_interval(std::string_view text, Instant now);

} // namespace stint::lsf
