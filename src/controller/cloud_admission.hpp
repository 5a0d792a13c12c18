// What is settled when a job is submitted to Azure, beside what is for every job (admission.hpp).
#pragma once

#include "controller/clouds.hpp"

namespace stint::controller {

// Refuses what only Azure can do, for a job on this machine.
Result<> keep_local(JobSpec& spec);
// Ties the job to the shell's workspace and identity, and finds its mounts.
Result<> tie_to_cloud(JobSpec& spec, const Target& target, const ClusterConfig& settings);
// Refuses what costs too much. Adds the price to `accepted`.
Result<> quote(const Job& job, const Partition& partition, const ClusterConfig& settings, protocol::Accepted& accepted);

} // namespace stint::controller
