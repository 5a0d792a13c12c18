// The file in which an agent records its run, for a controller that may not be there to hear it.
//
// The controller creates and locks the file and hands it over, so its state answers the question
// that a crash leaves open. Locked: an agent has it. Free and empty: the job never began, and can be
// launched. Free with no Outcome: the agent died, and the job must not be launched again.
#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::protocol {

// Adds the whole entries at `end`, which moves past them, or fails and can be tried again.
Result<> append_entries(const os::Fd& journal, std::size_t& end, const std::vector<RunEntry>& entries);

// The whole entries from `offset` on, which moves past them. A torn last entry is left for later.
std::vector<RunEntry> read_entries(const os::Fd& journal, std::size_t& offset);

} // namespace stint::protocol
