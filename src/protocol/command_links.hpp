// `stint` acts by the name that it is called, so a folder of links to it is a set of commands.
#pragma once

#include "core/error.hpp"

#include <array>

namespace stint::protocol {

inline constexpr std::array<std::string_view, 13> command_names{"perun",  "sacct",   "sacctmgr", "salloc", "sattach",
                                                                "sbatch", "scancel", "scontrol", "seff",   "sinfo",
                                                                "squeue", "srun",    "sstat"};

// The `stint` that belongs to the running program.
std::string stint_program();
// The `stint-report` beside it, which a rented node lacks.
std::string report_program();

Result<> link_commands(const std::string& folder);

} // namespace stint::protocol
