#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::agent {

// What Open MPI 4 and 5 need to be told in a job. What the user has set is left.
void add_open_mpi_variables(Environment& environment, const protocol::Launch& launch);

} // namespace stint::agent
