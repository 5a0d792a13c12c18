// What a job used, and how that is known. Stored: new fields and values go last.
#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

#include <optional>

namespace stint {

inline constexpr double joules_per_kilowatt_hour = 3.6e6;

struct Microjoules {
    std::uint64_t count = 0;

    [[nodiscard]] double joules() const { return static_cast<double>(count) / 1e6; }
    auto operator<=>(const Microjoules&) const = default;
};

struct EnergyPart {
    Microjoules amount;
    bool is_estimate = false;
};

// What turns energy into emissions.
struct Grid {
    double pue = 1;
    double grams_per_kwh = 0; // of CO2e
    std::string source;
};

// A part that was neither measured nor estimated is absent.
struct Energy {
    std::optional<EnergyPart> cpu;
    std::optional<EnergyPart> memory;
    std::optional<EnergyPart> gpu;
    std::string basis;        // the inputs of the estimate, if any part is one
    std::optional<Grid> grid; // of a whole job

    [[nodiscard]] Microjoules total() const;
    // "measured", "estimated" or "mixed"
    [[nodiscard]] std::string_view source() const;
    [[nodiscard]] std::optional<double> grams_of_co2() const;
};

void add_to(std::optional<Energy>& sum, const std::optional<Energy>& more);

// In three figures: 0.512 J, 14.3 kJ; and 1.25 kWh, 3.97 Wh, 142 µWh.
std::string with_prefix(double amount, std::string_view unit);

// What is said of a machine whose energy must be estimated; whatever is absent is looked up.
struct EstimateInputs {
    std::string vm_size;
    std::optional<double> cpu_tdp; // watts, of all its CPUs together
    std::optional<double> memory_watts_per_gb;
};

struct Metering {
    bool enabled = true;
    EstimateInputs estimate;
};

// All but `peak_memory` count from the job's start, so any point can be dropped.
struct ProfilePoint {
    Duration at{};
    Microjoules cpu_energy;
    Microjoules memory_energy;
    Microjoules gpu_energy;
    Duration cpu_time{};
    Duration gpu_time{}; // for which its GPUs were busy, added up
    Bytes peak_memory;   // since the point before
};

struct RegionTotal {
    std::string name;
    std::uint64_t calls = 0;
    Duration time{};                   // of all calls, added up
    std::optional<Microjoules> energy; // while at least one call was open
};

// One run of a job on one host, over time. It is thinned as it grows, so a week's is as small as an hour's.
struct Profile {
    std::string host;
    Instant started;
    std::uint32_t cpus = 0;
    std::uint32_t gpus = 0;
    Mebibytes memory;
    std::optional<Energy> energy;
    std::vector<ProfilePoint> points;
    std::vector<RegionTotal> regions;
    Words notes;
};

} // namespace stint
