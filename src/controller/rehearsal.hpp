// Makes a job that was written for another site one that this machine can run. Each change is noted in its spec.
#pragma once

#include "controller/job_table.hpp"

namespace stint::controller {

// Takes out what means something only there: its names, folders, containers and other jobs.
Result<> detach_from_site(JobSpec& spec, const Partition& partition, ledger::Ledger& ledger, Instant now);

// For a job that does not fit the partition as it is.
void shrink_to_fit(JobSpec& spec, const Partition& partition);

} // namespace stint::controller
