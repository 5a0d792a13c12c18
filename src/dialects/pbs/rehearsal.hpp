#pragma once

#include "dialects/common/caller.hpp"
#include "dialects/pbs/job_options.hpp"

namespace stint::pbs {

// Takes out the options that only the job's own site could honour, and notes each among its `changes`.
void leave_out_site_options(JobOptions& options, const dialects::Caller& caller);

} // namespace stint::pbs
