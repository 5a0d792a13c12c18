// What sets amlhpc's jobs apart from Slurm's, and how its prolog and epilog run.
#pragma once

#include "core/job_spec.hpp"

namespace stint::amlhpc {

inline constexpr std::string_view usual_environment = "amlhpc-ubuntu2204";

// A script for each node travels in one argument with both hooks, and the kernel allows 128 KiB for that.
inline constexpr std::size_t hook_bytes = 32U << 10U;
inline constexpr std::size_t each_node_script_bytes = 56U << 10U;

void mark(JobSpec& spec, bool on_each_node);
bool is_marked(const JobSpec& spec);
bool runs_on_each_node(const JobSpec& spec);

struct Hooks {
    std::string prolog;
    std::string epilog;
};

// The workspace's go around the cluster's own. As in amlhpc, the status of its prolog does not count, and what
// that sets reaches its epilog.
Hooks around(const Hooks& workspace, Hooks own);
// A script that starts `script` once on each node, as a rank of MPI where there is an mpirun.
std::string on_each_node(const JobSpec& spec, std::string_view script, const Hooks& workspace);

} // namespace stint::amlhpc
