#include "usage/totals.hpp"

namespace stint::usage {

void Totals::add(const Totals& more, double part) {
    jobs += more.jobs;
    for (std::size_t fate = 0; fate < by_fate.size(); ++fate) by_fate[fate].add(more.by_fate[fate], part);
    unpriced_node_hours += more.unpriced_node_hours * part;
    for (const auto sum : {&Totals::cpu_hours, &Totals::gpu_hours, &Totals::joules, &Totals::grams})
        (this->*sum).add(more.*sum, part);
    has_measured_energy |= more.has_measured_energy;
    has_estimated_energy |= more.has_estimated_energy;
}

Spending Totals::of_jobs() const {
    Spending all;
    for (const auto fate : {Fate::Completed, Fate::Failed, Fate::Cancelled, Fate::Running}) all.add(of(fate));
    return all;
}

std::string_view Totals::energy_source() const {
    if (has_measured_energy) return has_estimated_energy ? "mixed" : "measured";
    return has_estimated_energy ? "estimated" : "";
}

} // namespace stint::usage
