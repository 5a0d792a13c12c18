// Which size of rented machine suits a job: before it runs, and by what it used.
#pragma once

#include "core/cluster.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::controller {

// For a job that names no partition. Null if the default one can hold it, or none of that kind can.
const Partition* cheapest_instead(const JobSpec& spec, const std::vector<Partition>& partitions);
// Absent unless the job completed on one node with no GPU, and another size would have cost clearly less.
std::optional<MachineKind> cheaper_size(const protocol::Run& run, const std::vector<MachineKind>& sizes);

} // namespace stint::controller
