#pragma once

#include "compute/trigger.hpp"
#include "core/error.hpp"

namespace stint::compute {

// Five fields, with steps, names and 7 for Sunday; or one of @daily and its kin.
Result<Trigger> parse_cron(std::string_view text);
// With only what Azure documents: stars, numbers, lists and ranges.
std::string cron_text(const Trigger& trigger);

} // namespace stint::compute
