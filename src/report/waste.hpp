// What was held or spent to no purpose, by rules that the page states. Each is absent if it cannot be told.
#pragma once

#include "core/cloud.hpp"
#include "page/page.hpp"

namespace stint::report {

// Seconds of a CPU or a GPU, added up.
struct Occupancy {
    double held = 0;
    double busy = 0;
};

Occupancy cpu_occupancy(std::span<const HostUsage> hosts);
Occupancy gpu_occupancy(std::span<const HostUsage> hosts);

// `scope` says whose they are, as in "that the job held".
std::optional<Waste> idle_devices(std::string_view device, Occupancy occupancy, std::string_view scope);
std::optional<Waste> unused_memory(double held_bytes, double peak_bytes);
std::optional<Waste> idle_energy(std::span<const HostUsage> hosts);
std::optional<Waste> dearer_size(const Lease& lease, const std::optional<MachineKind>& cheaper);
// `rule` says what failed.
std::optional<Waste> lost_energy(double lost_joules, double all_joules, std::string rule);

void add_waste(Page& page, std::optional<Waste> waste);

} // namespace stint::report
