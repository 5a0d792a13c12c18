// Files around a job that both its engine and its agent know of.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::protocol {

// One run's own. It has the same path on all the run's nodes, since a task has the first node's variables.
std::string scratch_folder(const Job& job);
inline constexpr const char* scratch_variable = "STINT_TMPDIR";

// What every bash in a job reads first, by BASH_ENV. It keeps our commands on PATH when a profile sets that anew.
inline constexpr std::string_view bash_env_name = ".stint-bash-env";
// The user's own BASH_ENV, which ours reads in turn.
inline constexpr const char* own_bash_env_variable = "STINT_BASH_ENV";
Result<> write_bash_env(const std::string& command_folder);

} // namespace stint::protocol
