// What is settled when a job is submitted to a cluster elsewhere, beside what is for every job (admission.hpp).
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

// Refuses what only Azure can do, for a job on this machine.
Result<> keep_local(JobSpec& spec);
// Ties the job to the shell's workspace and identity, and settles how its files reach it.
Result<> tie_to_cloud(JobSpec& spec, const protocol::Submit& request, const Target& target,
                      const ClusterConfig& settings);
// The partition that a job names, if it is known.
std::optional<Partition> partition_for(const JobSpec& spec, const Target& target, const ClusterConfig& settings);
// What may surprise someone who submits to rented nodes.
std::vector<protocol::Notice> rental_notices(const JobSpec& spec, const Target& target);
// Refuses what only an agent could do, if the job's node has none.
Result<> check_agent(const Job& job, const Engines& engines);
} // namespace stint::controller
