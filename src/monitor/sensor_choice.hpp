#pragma once

#include "meter/sensors.hpp"
#include "monitor/settings.hpp"

namespace stint::monitor {

enum class Filters : std::uint8_t { Ignored, Applied };

// This host's sensors. What is doubtful about the filters is added to `warnings`.
meter::Discovery find_sensors(const Settings& settings, Filters filters, Words& warnings);

// What a round records of the host that it ran on.
meter::Facts host_facts();

} // namespace stint::monitor
