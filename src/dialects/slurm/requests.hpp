// From options to the typed requests that the controller and the agent take.
#pragma once

#include "dialects/common/caller.hpp"
#include "dialects/slurm/job_options.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::slurm {

using dialects::Caller;

Result<Resources> requested_resources(const JobOptions& options);
// All but what depends on the command: the default name, the script and its arguments, the owner.
Result<protocol::Submit> make_submission(const JobOptions& options, const Caller& caller);
// `commands` has one entry for all tasks, or one for each.
Result<protocol::StartStep> make_step(const JobOptions& options, const Caller& caller, std::vector<Words> commands,
                                      bool in_job);
// The command of each task, from the text of a --multi-prog file.
Result<std::vector<Words>> parse_multi_prog(std::string_view text, std::uint32_t tasks, const Words& extra_arguments);

// What `--test-only -v` prints: a line for each option, saying what becomes of it.
Words explain_options(const JobOptions& options, const protocol::Accepted& accepted);

} // namespace stint::slurm
