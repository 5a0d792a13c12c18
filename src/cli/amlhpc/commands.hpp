// `amlhpc COMMAND`: amlhpc's own flags and output.
#pragma once

#include "cli/command.hpp"

namespace stint::cli {

CommandSet amlhpc_commands();

// Gives sbatch, squeue and the rest in this folder amlhpc's behaviour.
Result<> link_amlhpc_commands(const std::string& folder);
// Is this one of the files that that makes?
bool is_amlhpc_link(const std::string& path);

} // namespace stint::cli
