#pragma once

#include "controller/config.hpp"
#include "engines/engine.hpp"

namespace stint::controller {

// Fits a job that may have been written for another site to this cluster: resolves its partition,
// fills in the defaults, and refuses names that mean nothing here. Under the catch-all alias such
// names are kept on record instead, and returned.
Result<std::vector<Error>> admit(JobSpec& spec, const ConfigFile& config, const std::vector<Partition>& partitions);

// The first of a list such as `a,b,c`, all of which must be known.
Result<const Partition*> resolve_partition(const std::string& wanted, const ClusterConfig& config,
                                           const std::vector<Partition>& partitions);

// Do these features meet a constraint such as `a&(b|c)`? Absent if it is malformed.
std::optional<bool> meets_constraint(std::string_view constraint, const Words& features);

std::string default_account(const ClusterConfig& config);

} // namespace stint::controller
