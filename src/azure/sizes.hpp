// What Azure's list of VM sizes says, and what their names do. `sizes` is the answer of vmSizes, or null.
#pragma once

#include "azure/json.hpp"
#include "core/cluster.hpp"

namespace stint::azure {

// Null if it is not listed.
const Json& size_record(std::string_view size, const Json& sizes);
MachineKind kind_of(const std::string& size, bool is_spot, const Json& sizes, std::string_view system = "Linux");
// Those that a cluster can have and that stint runs on.
std::vector<MachineKind> usable_kinds(const Json& sizes, bool is_spot);
// Those with no GPU that cost less than one of the partitions' does.
std::vector<MachineKind> kinds_cheaper_than(const std::vector<Partition>& partitions, const Json& sizes);
bool has_infiniband(std::string_view size);
// Its CPUs slow down under a steady load.
bool is_burstable(std::string_view size);

} // namespace stint::azure
