// An allocation as a real Slurm's sbatch is told of it.
#pragma once

#include "protocol/remote_records.hpp"

namespace stint::engines::slurm {

// All but the script. `log` takes what the node itself prints; the job opens its own files.
Words sbatch_options(const protocol::AllocationRecord& allocation, const std::string& log);

// The same for every job but for these paths: nothing of the user's is in it.
std::string starter_script(const std::string& tools, const std::string& store, const std::string& manifest);

} // namespace stint::engines::slurm
