// Schedules as people say them.
#pragma once

#include "compute/trigger.hpp"
#include "core/error.hpp"

namespace stint::compute {

// A cron expression, or words such as "weekdays 20:00", "mon-thu at 7:30pm" and "every 2 weeks on friday 18:00".
// Times with different minutes past the hour take a trigger each.
Result<std::vector<Trigger>> parse_when(std::string_view text);
// Its cron expression, or else words.
std::string when_text(const Trigger& trigger);

} // namespace stint::compute
