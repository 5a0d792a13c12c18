// What a job written for Slurm finds around it: its variables and the names of its files.
#pragma once

#include "dialects/common/setting.hpp"

namespace stint::slurm {

inline constexpr const char* task_pid_variable = "SLURM_TASK_PID";

const dialects::Setting& setting();
// Also in other dialects' jobs of several nodes, since that is how mpirun finds the nodes and reaches them.
bool has_slurm_variables(const JobSpec& spec);

// Those that describe the allocation.
Environment job_variables(const Job& job);
// Takes out what an enclosing job left, so that a job submitted from another is not misled.
void forget_enclosing_job(Environment& environment);
// Those that describe a process on a node.
void add_task_variables(Environment& environment, const Job& job, const Step& step, const protocol::StepPart& part,
                        std::uint32_t local_task, std::int32_t niceness);
void add_step_shape(Environment& environment, const protocol::StepPart& part, const Resources& resources);
// For the epilog.
void add_exit_variables(Environment& environment, ExitStatus exit);

// Fills in %j, %x, %t and the rest. A relative name is taken from `directory`.
std::string expand_file_name(std::string_view pattern, const Job& job, StepId step, std::uint32_t task,
                             std::string_view directory);
// The patterns of a batch job's three streams, with the defaults filled in.
Streams script_streams(const Job& job);
std::string stream_path(const Job& job, const std::string Streams::* stream);

// What goes in the job's error file when it is stopped.
std::string stop_notice(const Job& job, StepId step, StopCause cause, Instant now);
// How a complaint from the node begins.
inline constexpr std::string_view node_error = "slurmstepd: error: ";

} // namespace stint::slurm
