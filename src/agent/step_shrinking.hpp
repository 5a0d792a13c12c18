#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::agent {

// Cuts a step of a rehearsal down to what its job was given. Gives a line that says so, if anything changed.
std::string shrink_step(protocol::StartStep& step, const Job& job);

} // namespace stint::agent
