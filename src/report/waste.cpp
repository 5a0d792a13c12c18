#include "report/waste.hpp"

#include "page/quantities.hpp"

#include <algorithm>

namespace stint::report {
namespace {

// In CPUs and not a share of them, since one busy thread on a large machine is still work.
constexpr double idle_below_cpus = 0.25;
constexpr double idle_below_gpus = 0.05;

Occupancy occupancy_of(std::span<const HostUsage> hosts, double HostUsage::* count, Trace HostUsage::* load) {
    Occupancy occupancy;
    for (const auto& host : hosts) {
        occupancy.held += host.*count * (host.*load).known_time();
        occupancy.busy += host.*count * (host.*load).integral();
    }
    return occupancy;
}

// Of `power`, what was drawn while `load` was below `limit`.
Trace while_below(const Trace& power, Trace load, double limit) {
    load.scale(1 / limit);
    return zip(power, load, [](double watts, double of_limit) { return of_limit < 1 ? watts : 0; });
}

} // namespace

Occupancy cpu_occupancy(std::span<const HostUsage> hosts) {
    return occupancy_of(hosts, &HostUsage::cpus, &HostUsage::cpu_load);
}

Occupancy gpu_occupancy(std::span<const HostUsage> hosts) {
    return occupancy_of(hosts, &HostUsage::gpus, &HostUsage::gpu_load);
}

std::optional<Waste> idle_devices(std::string_view device, Occupancy occupancy, std::string_view scope) {
    if (!(occupancy.held > 0)) return std::nullopt;
    const auto idle = std::clamp(occupancy.held - occupancy.busy, 0.0, occupancy.held);
    return Waste{fmt("Idle {}s", device), fmt("{} of {} {} time", time_text(idle), time_text(occupancy.held), device),
                 idle / occupancy.held, fmt("All the time of the {}s {}, less their busy time.", device, scope)};
}

std::optional<Waste> unused_memory(double held_bytes, double peak_bytes) {
    if (held_bytes <= 0 || peak_bytes <= 0) return std::nullopt;
    if (peak_bytes > held_bytes)
        return Waste{"Memory overrun", fmt("{} used of {}", bytes_text(peak_bytes), bytes_text(held_bytes)),
                     (peak_bytes - held_bytes) / held_bytes,
                     "The most that the job used at once, beyond what it asked for."};
    const auto unused = held_bytes - peak_bytes;
    return Waste{"Unused memory", fmt("{} of {}", bytes_text(unused), bytes_text(held_bytes)), unused / held_bytes,
                 "The memory that the job held, less the most that it used at once."};
}

std::optional<Waste> idle_energy(std::span<const HostUsage> hosts) {
    double all = 0;
    double idle = 0;
    bool has_gpus = false;
    for (const auto& host : hosts) {
        const bool is_gpu_busy_unknown = host.gpus > 0 && !host.gpu_load.is_known();
        if (host.cpus == 0 || !host.cpu_load.is_known() || is_gpu_busy_unknown) continue;
        auto power = host.power();
        all += power.integral();
        power = while_below(power, host.cpu_load, idle_below_cpus / host.cpus);
        if (host.gpu_load.is_known()) power = while_below(power, host.gpu_load, idle_below_gpus / host.gpus);
        has_gpus |= host.gpu_load.is_known();
        idle += power.integral();
    }
    if (!(all > 0)) return std::nullopt;
    return Waste{"Energy while idle", fmt("{} of {}", joules_text(idle), joules_text(all)), idle / all,
                 fmt("What was used while less than {} of one CPU{} was busy.", percent_text(idle_below_cpus),
                     has_gpus ? fmt(" and {} of one GPU", percent_text(idle_below_gpus)) : "")};
}

std::optional<Waste> lost_energy(double lost_joules, double all_joules, std::string rule) {
    if (!(lost_joules > 0)) return std::nullopt;
    return Waste{"Energy of failures", fmt("{} of {}", joules_text(lost_joules), joules_text(all_joules)),
                 lost_joules / all_joules, std::move(rule)};
}

std::optional<Waste> dearer_size(const Lease& lease, const std::optional<MachineKind>& cheaper) {
    if (!cheaper || !cheaper->hourly) return std::nullopt;
    return Waste{"A cheaper size", fmt("{} at {} an hour", cheaper->name, cheaper->hourly->text()),
                 1 - (static_cast<double>(cheaper->hourly->millionths) / lease.hourly_millionths()),
                 "The cheapest that has room for the job's peak memory and mean use of CPUs, and a quarter more. Its "
                 "CPUs may be slower."};
}

void add_waste(Page& page, std::optional<Waste> waste) {
    if (waste) page.waste.push_back(std::move(*waste));
}

} // namespace stint::report
