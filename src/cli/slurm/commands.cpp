#include "cli/slurm/commands.hpp"

#include "dialects/slurm/wording.hpp"

#include <array>

namespace stint::cli {

CommandSet slurm_commands() {
    static constexpr auto commands = std::to_array<Command>({
        {"sbatch", sbatch, "submit a job script"},
        {"srun", srun, "run tasks, in a job or as one"},
        {"salloc", salloc, "hold resources for a shell or a command"},
        {"squeue", squeue, "list jobs"},
        {"sinfo", sinfo, "list partitions and nodes"},
        {"sacct", sacct, "report on past and present jobs"},
        {"sstat", sstat, "report on running steps"},
        {"seff", seff, "say how well a job used its CPUs and memory"},
        {"scancel", scancel, "cancel or signal jobs"},
        {"sattach", sattach, "join a running step"},
        {"sbcast", sbcast, "copy a file to a job's nodes"},
        {"scontrol", scontrol, "show and change jobs"},
        {"sacctmgr", sacctmgr, "list accounts"},
        {"sprio", sprio, "list the priorities of pending jobs"},
        {"sshare", sshare, "list what accounts have used"},
        {"sreport", sreport, "add up the use of a period"},
    });
    return {"Slurm", commands, slurm::error_message};
}

} // namespace stint::cli
