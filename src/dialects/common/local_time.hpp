#pragma once

#include "core/units.hpp"

#include <ctime>
#include <optional>

namespace stint::dialects {

// Absent if the calendar has no such day.
inline std::optional<Instant> local_instant(std::tm wanted) {
    auto found = wanted;
    found.tm_isdst = -1;
    const auto seconds = std::mktime(&found);
    if (found.tm_mday != wanted.tm_mday || found.tm_mon != wanted.tm_mon) return std::nullopt;
    return Instant(Seconds(seconds));
}

} // namespace stint::dialects
