#include "usage/job_cost.hpp"

#include "core/money_text.hpp"

#include <algorithm>

namespace stint::usage {

MachineKind local_machine(const std::vector<Partition>& partitions, const Metering& metering) {
    return {.name = metering.estimate.vm_size, .cpus = partitions.at(0).nodes.at(0).cpus};
}

bool rents_nodes(const Job& job) { return job.lease && job.spec.backend().is_rented; }

double nodes_paid_for(const Job& job, const MachineKind& machine) {
    const double nodes = job.spec.resources.nodes;
    if (job.lease && rents_nodes(job)) return nodes * job.lease->part.value_or(1.0 / std::max(1U, job.lease->sharers));
    if (job.spec.resources.exclusive) return nodes;
    return std::min(nodes, static_cast<double>(job.cpus()) / std::max(1U, machine.cpus));
}

std::optional<Cost> cost_of(const Job& job, const MachineKind& machine, const PriceList& prices, Instant now) {
    const auto price = job.started ? prices.of(job.spec.partition, machine) : std::nullopt;
    if (!price) return std::nullopt;
    const auto nodes = nodes_paid_for(job, machine);
    const auto held = nodes == 1 ? "1 node" : nodes < 1 ? fmt("{:.3g} of a node", nodes) : fmt("{:g} nodes", nodes);
    // A rented node is paid for while its job is suspended too.
    const auto time = job.run_time(now) + (rents_nodes(job) ? job.suspended_for : Duration{});
    return Cost{Money::dollars(in_dollars(price->hourly) * nodes * in_hours(time)),
                fmt("{} at {}", held, prices.basis(*price, machine))};
}

} // namespace stint::usage
