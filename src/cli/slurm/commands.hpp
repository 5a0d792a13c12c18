// Slurm's commands. Each takes the words after its name, and gives its exit status.
#pragma once

#include "cli/command.hpp"

namespace stint::cli {

CommandSet slurm_commands();

Result<int> sacct(const Words& words);
Result<int> sacctmgr(const Words& words);
Result<int> salloc(const Words& words);
Result<int> sattach(const Words& words);
Result<int> sbatch(const Words& words);
Result<int> sbcast(const Words& words);
Result<int> scancel(const Words& words);
Result<int> scontrol(const Words& words);
Result<int> seff(const Words& words);
Result<int> sinfo(const Words& words);
Result<int> sprio(const Words& words);
Result<int> sreport(const Words& words);
Result<int> sshare(const Words& words);
Result<int> squeue(const Words& words);
Result<int> srun(const Words& words);
Result<int> sstat(const Words& words);

} // namespace stint::cli
