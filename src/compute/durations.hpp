#pragma once

#include "core/error.hpp"
#include "core/units.hpp"

#include <optional>

namespace stint::compute {

// 30m, 1h30m, 1.5 hours, 3d or PT30M. A number alone counts in `bare_unit`.
std::optional<Seconds> parse_duration(std::string_view text, Seconds bare_unit = Seconds(1));
// For an instance, within Azure's limits. A number alone is minutes. Absent for "off".
Result<std::optional<Seconds>> parse_idle_shutdown(std::string_view text);

// PT30M
std::string iso_duration(Seconds duration);
// 1h30m
std::string spoken_duration(Seconds duration);

} // namespace stint::compute
