#pragma once

#include "dialects/common/caller.hpp"
#include "dialects/pbs/job_options.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::pbs {

// All of qsub's request but its script, its command and its token. `name` is for a job without -N.
Result<protocol::Submit> make_submission(const JobOptions& options, const dialects::Caller& caller, std::string name,
                                         Instant now);

} // namespace stint::pbs
