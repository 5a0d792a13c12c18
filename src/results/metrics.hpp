// perun's metrics: what each is measured in, and how a parent's follow from its children's.
#pragma once

#include "results/tree.hpp"

#include <span>

namespace stint::results {

// With the limits and the fill value that perun gives such a quantity.
Descriptor describe(std::string_view unit, NumberType type, double magnitude = 1);

// With the unit, type and aggregate that go with `id`. Energy is float64, so that it keeps every microjoule.
Metric make_metric(std::string_view id, double amount);
// `amounts` must not be empty.
Metric make_statistics(std::string_view id, std::span<const double> amounts);

// As files and reports spell it: ENERGY, CPU_POWER, ...
std::string metric_name(std::string_view id);
// Its value, or its mean, in the unit itself.
double amount_of(const Metric& metric);

const Metric* find_metric(std::span<const Metric> metrics, std::string_view id);
// Its value, or its mean.
std::optional<double> amount_of(std::span<const Metric> metrics, std::string_view id);
// Adds the metric, or replaces the one that is there.
void set_metric(Node& node, std::string_view id, double amount);

// Gives a group, a host or a round the metrics of its children, combined. What overlaps other readings (the
// groups socket, sysio and other) is left out, as is a sensor whose `device` is one of those.
void combine_children(Node& node);
// Gives a run or an app the statistics of all the rounds below it. Where versions of perun give a metric different
// units, only the rounds that agree with the last one count.
// Both also give the node the energy_source of its children, if any of them has one.
void summarise_rounds(Node& node);

// Are the app's statistics known to cover just the rounds that it has, and in the same units as the run's?
bool can_pool(const Node& app, const Node& run);
// If so, this gives what summarise_rounds would once the run is added, without a look at any earlier round.
void pool_statistics(Node& app, const Node& run);

} // namespace stint::results
