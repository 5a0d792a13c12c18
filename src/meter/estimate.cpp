// The power model, made to look like two more energy counters.
#include "meter/discovery.hpp"
#include "meter/power_model.hpp"
#include <array>

namespace stint::meter {

void find_estimate(Discovery& found) {
    if (found.has_energy_of(Device::Cpu)) return;
    CpuLoad load(found.load);
    if (load.cpus().empty()) return;
    const auto model = model_power(found.estimate, this_processor(), load.cpus().size(), installed_memory());
    const Facts facts{
        {"basis", model.basis}, {"cpu_tdp", fmt("{}", model.cpu_tdp)}, {"memory_watts", fmt("{}", model.memory_watts)}};
    Source source{.sensors = {{"cpu_estimate", "estimate", Device::Cpu, Quantity::Energy, Role::Estimate, facts}}};
    if (!found.has_energy_of(Device::Ram))
        source.sensors.push_back({"ram_estimate", "estimate", Device::Ram, Quantity::Energy, Role::Estimate, facts});
    source.read = [model, load = std::move(load), last = std::optional<os::Tick>(),
                   joules = std::array<double, 2>()](os::Tick now, std::span<Reading> readings) mutable {
        const auto seconds = in_seconds(now - std::exchange(last, now).value_or(now));
        joules[0] += seconds * model.cpu_watts(load.mean_at(now));
        joules[1] += seconds * model.memory_watts;
        for (std::size_t at = 0; at < readings.size(); ++at)
            readings[at] = Reading::of(static_cast<std::uint64_t>(joules.at(at) * 1e6));
    };
    found.backends["Estimate"] = facts;
    found.sources.push_back(std::move(source));
}

} // namespace stint::meter
