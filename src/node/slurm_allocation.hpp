// What a real Slurm has given the job that this process is in.
#pragma once

#include "engines/local/machine.hpp"
#include "node/context.hpp"

namespace stint::node {

// Slurm has the last word on how many nodes there are.
void take_node_count(Resources& resources);
engines::local::Machine allocated_machine();
// On all of its nodes, which need not have the same number.
std::optional<std::uint32_t> allocated_cpus();
std::string own_node_name();

// Slurm's variables describe this job, and those that it set for the node must not give way to the submitter's.
void add_submitters_variables(Environment& environment, Environment submitters);

// Starts `stint node` on the job's other nodes, to meter them and to run pbsdsh's and blaunch's tasks. They call
// `port`.
Result<> start_other_nodes(const Context& context, std::uint32_t nodes, const std::string& port);

} // namespace stint::node
