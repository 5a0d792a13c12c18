// How jobs are fitted to an engine's nodes, and what that can cost.
#pragma once

#include "protocol/flight.hpp"

namespace stint::engines::remote {

// Azure ML lets none run longer.
inline constexpr auto longest_job = std::chrono::days(21);

// Gives the job as many nodes as its tasks need.
void spread(Resources& resources, const MachineKind& machine);
Result<> check_fit(const Partition& partition, const JobSpec& spec);
// For all of the job's members, which may be more than one flight can take.
protocol::Packing pack(const Job& job, const Partition& partition);
// In one flight.
std::uint32_t most_trials(const Job& job, const Partition& partition);
// The engine's own limit for a trial. The agent keeps the job's; this is for a node that hangs.
std::optional<Seconds> backstop(const protocol::Flight& flight);
// What a node with no agent can run: a script that is one line, but for comments.
std::optional<std::string> only_command(std::string_view script);
// If every task used all its time. Absent if there is no time limit, or no price.
std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing);

} // namespace stint::engines::remote
