// `srun -n1 a : -n3 b`, which is one step and one MPI world.
#pragma once

#include "dialects/slurm/job_options.hpp"

namespace stint::slurm {

struct Applications {
    std::vector<Words> commands; // of each task
    std::vector<protocol::Application> sizes;
};

// Is there a colon among srun's operands, with something after it?
bool has_applications(const Words& operands);
// `given` has only what the command line says before `operands`. The sizes in `options` become those of the whole.
Result<Applications> join_applications(const JobOptionTable& table, const JobOptions& given, Words operands,
                                       JobOptions& options);

} // namespace stint::slurm
