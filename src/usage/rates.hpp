// What an hour of one node comes to.
#pragma once

#include "core/energy.hpp"
#include "usage/prices.hpp"
#include "usage/totals.hpp"

namespace stint::usage {

// What is said of one cluster.
struct Tariff {
    PriceList prices;
    Metering metering;
    Grid grid;
};

struct Rates {
    std::optional<double> dollars;
    std::optional<double> cpus;
    std::optional<double> gpus;
    std::optional<double> watts; // an estimate, for work that nothing metered
    double grams_per_joule = 0;
    std::string basis;

    [[nodiscard]] Spending spending(double node_hours) const;
    // Of one job, without its energy.
    [[nodiscard]] Totals totals(Fate fate, double node_hours) const;
    void estimate_energy(Totals& totals) const;
};

// `machine` has no name if it is not known.
Rates rates_of(std::string_view partition, const MachineKind& machine, const Tariff& tariff);

} // namespace stint::usage
