#pragma once

#include "os/fd.hpp"

namespace stint::agent {

// Becomes the agent of one run of a job, and returns when that is over and on record.
//
// `link` leads to the controller, which sends the Launch and the Begin. After that the agent needs no controller:
// it keeps the time limit itself, serves srun, sstat and sattach at `listener`, and writes what
// happens to `journal`, whose lock it holds until it returns.
Result<> run_agent(os::Fd journal, os::Fd listener, os::Fd link);

} // namespace stint::agent
