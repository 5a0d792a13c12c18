// How far the monitor's figures for short regions are from the hardware's own counter.
#pragma once

#include "meter/sensor.hpp"
#include "monitor/settings.hpp"

namespace stint::monitor {

// One burst of load.
struct CheckedRegion {
    Duration length{};
    double counted = 0;  // joules, by the counter, read as often as it can be
    double reported = 0; // as the monitor samples and analyses

    [[nodiscard]] double error() const { return (reported - counted) / counted; }
};

struct CheckedDevice {
    std::string name;
    std::vector<CheckedRegion> regions;
};

// Loads the CPUs, if they have counters, and then the first visible NVIDIA GPU. What cannot be checked is added to
// `warnings`.
Result<std::vector<CheckedDevice>> check_sensors(const Settings& settings, Words& warnings);

} // namespace stint::monitor
