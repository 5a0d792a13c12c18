#pragma once

#include "protocol/client.hpp"

namespace stint::cli::pbs_cli {

// qsub -I: submits the job, and runs `command` in it, or else a shell. Gives that one's status.
Result<int> run_interactive(const protocol::Home& home, protocol::Submit request, Words command);

} // namespace stint::cli::pbs_cli
