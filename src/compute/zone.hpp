// Time zones, and times as schedules spell them. The rules are the C++ library's, which takes a few milliseconds
// to load them, and has a copy of its own for a machine with no zone database.
#pragma once

#include "core/error.hpp"
#include "core/units.hpp"

namespace stint::compute {

using Moment = std::chrono::sys_seconds;
using LocalTime = std::chrono::local_seconds;

inline Moment to_moment(Instant instant) { return std::chrono::floor<Seconds>(instant); }

struct Zone {
    std::string name;       // of the kind that was given, in its proper spelling
    std::string azure_name; // the Windows name; empty if there is none
    const std::chrono::time_zone* rules = nullptr;

    [[nodiscard]] LocalTime local(Moment moment) const { return rules->to_local(moment); }
    // The first time that the clocks show this, or the moment at which they jump over it.
    [[nodiscard]] Moment moment(LocalTime time) const { return rules->to_sys(time, std::chrono::choose::earliest); }
};

// By its IANA or Windows name, in any case.
Result<Zone> find_zone(std::string_view name);
// `variable` is the value of TZ, or empty.
Result<Zone> machine_zone(std::string_view variable);
// Refuses a zone whose clocks no Windows zone keeps through the coming year.
Result<> check_azure_has(const Zone& zone, Moment now);

// 2030-03-31, 2030-03-31 20:00 or 2030-03-31T20:00:00, by the zone's clocks unless it ends in Z or an offset.
Result<LocalTime> parse_local_time(std::string_view text, const Zone& zone);
Result<Moment> parse_moment(std::string_view text, const Zone& zone);

// 2030-03-31T20:00:00
std::string local_text(LocalTime time);
// 2030-03-31T19:00:00Z
std::string utc_text(Moment moment);
// 2030-03-31T20:00:00+01:00
std::string zoned_text(Moment moment, const Zone& zone);
// Sun 2030-03-31 20:00 (Europe/London)
std::string spoken_time(Moment moment, const Zone& zone);

} // namespace stint::compute
