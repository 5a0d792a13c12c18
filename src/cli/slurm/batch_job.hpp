// sbatch in two halves, for the commands that are sbatch in other words.
#pragma once

#include "cli/slurm/submission.hpp"

namespace stint::cli {

struct BatchJob {
    slurm::JobOptions options;
    Words ignored; // the script's lines that have no effect
    protocol::Submit request;
};

// What runs a wrapped command. Bash also takes a script that has no #!.
enum class UsualShell : std::uint8_t { Sh, Bash };

// Reads sbatch's command line, variables and script. Absent if only the help was asked for.
Result<std::optional<BatchJob>> read_batch_job(const Words& words, const slurm::Caller& caller, UsualShell shell,
                                               KeptScript& kept);

using Announcer = std::function<void(const protocol::Home& home, const protocol::Accepted& accepted)>;
// Gives the command's exit status.
Result<int> submit_batch_job(BatchJob& job, std::string_view command, const Announcer& announce);

} // namespace stint::cli
