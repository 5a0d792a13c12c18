// The command lines of amlhpc's sbatch and srun.
#pragma once

#include "dialects/common/options.hpp"

namespace stint::amlhpc {

std::span<const dialects::Option> sbatch_options();

// amlhpc's own options come first, and sbatch's others can be given with them. amlhpc also takes its own after the
// script; if anything else follows that, all that follows is the script's.
Result<dialects::Arguments> read_sbatch_line(const Words& words);
// The same, as Slurm's sbatch would be told it.
Words in_slurms_words(const dialects::Arguments& arguments);

} // namespace stint::amlhpc
