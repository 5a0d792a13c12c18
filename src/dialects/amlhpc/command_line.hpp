// The command lines of amlhpc's sbatch, srun, qsub and bsub.
#pragma once

#include "dialects/common/options.hpp"

#include <functional>

namespace stint::amlhpc {

std::span<const dialects::Option> sbatch_options();

// amlhpc's own options come first, and sbatch's others can be given with them. amlhpc also takes its own after the
// script; if anything else follows that, all that follows is the script's.
Result<dialects::Arguments> read_sbatch_line(const Words& words);
// The same, as Slurm's sbatch would be told it.
Words in_slurms_words(const dialects::Arguments& arguments);

std::span<const dialects::Option> qsub_options();
std::span<const dialects::Option> bsub_options();

// What is known of the real qsub's or bsub's options.
struct Scheduler {
    std::function<bool(std::string_view word)> claims; // though it begins as one of amlhpc's does, like -eo
    std::function<bool(const std::string& word)> needs_value;
};

struct SharedLine {
    dialects::Arguments own; // its operands are the script or the command, with their arguments
    Words schedulers;
};

// The first word that is no option ends them.
Result<SharedLine> share_out(std::span<const dialects::Option> own, const Scheduler& scheduler,
                             std::span<const std::string> words);

} // namespace stint::amlhpc
