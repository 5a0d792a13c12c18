#include "usage/rates.hpp"

#include "core/money_text.hpp"
#include "meter/power_model.hpp"

#include <algorithm>

namespace stint::usage {
namespace {

// Cloud Carbon Footprint's assumption for a machine whose load is not known.
constexpr double assumed_load = 0.5;

struct Board {
    std::string_view start; // of a size's name, after Standard_
    std::string_view mark;  // anywhere in it
    double watts;           // the maker's limit, for each GPU that Azure counts
};

// The first that fits. The oldest series do not name their GPUs: V100, P40, P100, K80 and M60.
constexpr auto boards = std::to_array<Board>({{"nd", "_h200", 700},
                                              {"nd", "_h100", 700},
                                              {"nc", "_h100", 400},
                                              {"nd", "_mi300x", 750},
                                              {"nd", "_a100", 400},
                                              {"nd96asr_v4", "", 400},
                                              {"nc", "_a100", 300},
                                              {"nc", "_t4", 70},
                                              {"nv36", "_a10", 150},
                                              {"nv72", "_a10", 150},
                                              {"nd40", "_v2", 300},
                                              {"nc", "s_v3", 250},
                                              {"nc", "s_v2", 250}});

std::optional<double> gpu_watts(const MachineKind& machine) {
    if (machine.gpus == 0) return 0;
    const auto name = lowercase(cut(machine.name, '_').tail.value_or(""));
    const auto* board = std::ranges::find_if(
        boards, [&](const Board& known) { return name.starts_with(known.start) && name.contains(known.mark); });
    if (board == boards.end()) return std::nullopt;
    return meter::PowerModel{.cpu_tdp = board->watts * machine.gpus}.cpu_watts(assumed_load);
}

std::optional<double> estimated_watts(const MachineKind& machine, const Metering& metering) {
    if (!machine.is_known() || !metering.enabled) return std::nullopt;
    auto inputs = metering.estimate;
    inputs.vm_size = machine.name;
    const auto model = meter::model_power(inputs, {}, machine.cpus, Bytes{machine.memory.count << 20U});
    return gpu_watts(machine).transform(
        [&](double gpus) { return model.cpu_watts(assumed_load) + model.memory_watts + gpus; });
}

Sum times(std::optional<double> rate, double amount) {
    return Sum(rate.transform([&](double each) { return each * amount; }));
}

} // namespace

Spending Rates::spending(double node_hours) const { return {node_hours, times(dollars, node_hours)}; }

Totals Rates::totals(Fate fate, double node_hours) const {
    Totals totals{.jobs = 1,
                  .unpriced_node_hours = dollars ? 0 : node_hours,
                  .cpu_hours = times(cpus, node_hours),
                  .gpu_hours = times(gpus, node_hours)};
    totals.of(fate) = spending(node_hours);
    return totals;
}

void Rates::estimate_energy(Totals& totals) const {
    const auto hours = totals.of_jobs().node_hours;
    if (hours == 0) return; // it never had a node, whatever one would draw
    totals.joules = times(watts, hours * 3600);
    totals.grams = times(totals.joules.value(), grams_per_joule);
    totals.has_estimated_energy = watts.has_value();
}

Rates rates_of(std::string_view partition, const MachineKind& machine, const Tariff& tariff) {
    const auto price = tariff.prices.of(partition, machine);
    Rates rates{.watts = estimated_watts(machine, tariff.metering),
                .grams_per_joule = tariff.grid.pue * tariff.grid.grams_per_kwh / joules_per_kilowatt_hour,
                .basis = fmt("{}: {}", partition, price ? tariff.prices.basis(*price, machine) : "no price is known")};
    if (price) rates.dollars = in_dollars(price->hourly);
    if (!machine.name.empty()) rates.cpus = machine.cpus;
    if (machine.is_known()) rates.gpus = machine.gpus;
    return rates;
}

} // namespace stint::usage
