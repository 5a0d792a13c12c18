// A job on a Slurm cluster knows itself by the id that our sbatch printed. Slurm's own commands for steps need Slurm's.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::protocol {

// Slurm passes names that begin so on to a step's tasks, whatever --export says.
inline constexpr const char* native_id_variable = "SLURM_NATIVE_JOB_ID";
inline constexpr const char* own_id_variable = "SLURM_STINT_JOB_ID";
inline constexpr const char* own_array_variable = "SLURM_STINT_ARRAY_JOB_ID";
inline constexpr const char* own_task_prolog_variable = "SLURM_STINT_TASK_PROLOG";

// Beside the copy of `stint` that nodes run: a link to the folder of Slurm's commands, and the task prolog that gives
// a step's tasks our ids.
inline constexpr std::string_view native_commands = "slurm";
inline constexpr std::string_view task_prolog_name = "task-prolog";

Result<> write_task_prolog(const std::string& folder);

// `environment` has Slurm's variables for the allocation.
void use_own_ids(Environment& environment, const Job& job);

} // namespace stint::protocol
