// What the options that qsub and qalter share do to a job.
#pragma once

#include "core/lifecycle.hpp"
#include "dialects/common/caller.hpp"
#include "dialects/pbs/job_options.hpp"

namespace stint::pbs {

// `spec` is the job's as it stands, which for qsub is all but empty.
Result<event::Update> changes_of(const JobOptions& options, const JobSpec& spec, const dialects::Caller& caller,
                                 Instant now);
// The same for a job that exists, refusing what cannot be changed in that one.
Result<event::Update> alteration_of(const JobOptions& options, const Job& job, const dialects::Caller& caller,
                                    Instant now);

} // namespace stint::pbs
