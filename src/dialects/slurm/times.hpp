// Times and durations, as Slurm reads and writes them.
#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

namespace stint::slurm {

using TimeLimit = std::optional<Seconds>; // absent is unlimited

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to whole minutes.
std::optional<TimeLimit> parse_time_limit(std::string_view text);

// Which day a time of day with no date means.
enum class Lean : std::uint8_t { Future, Past };
// now+1hour, 16:00, 4pm, noon, tomorrow, 2030-01-31T14:00, 01/31/30-14:00, 013130 and so on.
std::optional<Instant> parse_instant(std::string_view text, Instant now, Lean lean);
// Slurm's complaint about a text that is none of those.
std::string invalid_instant(std::string_view text);

// 1:05, 2:01:05, 3-02:01:05
std::string short_duration(Duration duration);
// 00:01:05, 3-02:01:05
std::string long_duration(Duration duration);
// 01:05.123 below an hour
std::string cpu_duration(Duration duration);
// Honours SLURM_TIME_FORMAT.
std::string instant_text(std::optional<Instant> instant, std::string_view if_absent);

} // namespace stint::slurm
