// What qstat -f says of a job.
#pragma once

#include "dialects/pbs/job_status.hpp"
#include "dialects/pbs/records.hpp"

namespace stint::pbs {

// `environment` is the job's, for as long as that is kept, and otherwise empty.
Record job_record(const JobStatus& status, const Environment& environment, Dialect flavour, Instant now);

} // namespace stint::pbs
