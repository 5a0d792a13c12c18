// Finding a machine's sensors. Each backend is one function here, and one row in sensors.cpp.
#pragma once

#include "core/energy.hpp"
#include "meter/cpu_load.hpp"
#include "meter/sensor.hpp"

namespace stint::meter {

struct Board {
    enum class Vendor : std::uint8_t { Nvidia, Amd };

    Vendor vendor = Vendor::Nvidia;
    std::size_t index = 0; // among its vendor's
    std::string uuid;
};

// What the backends have found so far.
struct Discovery {
    std::string sysfs = "/sys";
    EstimateInputs estimate;
    LoadReading load;

    std::vector<Source> sources;
    std::vector<Board> boards;
    // Gives the UUID of the board that a MIG slice is part of.
    std::function<std::optional<std::string>(const std::string&)> board_of_slice;
    std::map<std::string, Facts> backends; // by the name that perun shows
    Words notes;                           // for the readers of a report
    std::string locked_counter;            // one that only root may read

    [[nodiscard]] bool has_energy_of(Device device) const;
};

void find_powercap(Discovery& found);
void find_perf_events(Discovery& found);
void find_nvidia(Discovery& found);
void find_amd(Discovery& found);
void find_hwmon(Discovery& found);
void find_estimate(Discovery& found);
void find_system(Discovery& found);

} // namespace stint::meter
