// In a job on a Slurm cluster, the commands that deal with its steps lead on to Slurm's own.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::cli {

// Returns only on failure, or if this is no such command in no such job.
Result<> become_native(std::string_view command, Words words);

} // namespace stint::cli
