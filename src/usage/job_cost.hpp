#pragma once

#include "core/job.hpp"
#include "usage/prices.hpp"

namespace stint::usage {

// `partitions` are this machine's.
MachineKind local_machine(const std::vector<Partition>& partitions, const Metering& metering);
// Was the job given its nodes, to have alone or with a known number of others? If not, it has some of their CPUs.
bool rents_nodes(const Job& job);
// How many nodes of `machine` it pays for, which can be a part of one.
double nodes_paid_for(const Job& job, const MachineKind& machine);
// Absent before it starts, and where no price is known.
std::optional<Cost> cost_of(const Job& job, const MachineKind& machine, const PriceList& prices, Instant now);

} // namespace stint::usage
