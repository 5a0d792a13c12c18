// How a job's first process is started.
#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::pbs {

// What -S names, or else the user's login shell, or else one that this machine has.
std::string shell_of(const JobSpec& spec);

// As in PBS, the user's profile is read first, unless the job has been given a PATH of its own. If `is_sourced`, the
// command is a shell and its script, which then sees all that the profile defines.
Words after_login(Words command, const Environment& environment, bool is_sourced = false);

// Gives the script PBS's shell, and the limits of -l cput, pcput, file and nice.
void adapt_command(const protocol::Launch& launch, protocol::StartStep& script);

} // namespace stint::pbs
