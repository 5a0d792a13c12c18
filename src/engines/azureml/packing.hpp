// Azure rents whole nodes. This is how jobs are fitted to them, and what that can cost.
#pragma once

#include "protocol/mailbox.hpp"

namespace stint::engines::azureml {

// Azure's limit for one sweep.
inline constexpr std::uint32_t most_trials = 1000;

// Azure lets none run longer.
inline constexpr auto longest_job = std::chrono::days(21);

// Gives the job as many nodes as its tasks need.
void spread(Resources& resources, const MachineKind& machine);
Result<> check_fit(const Partition& partition, const JobSpec& spec);
// For all of the job's members, which may be more than one sweep can take.
protocol::Packing pack(const Job& job, const MachineKind& machine);
// If every task used all its time. Absent if there is no time limit, or no price.
std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing);

} // namespace stint::engines::azureml
