// Finding the jobs that bjobs and bhist are asked about.
#pragma once

#include "cli/lsf/shared.hpp"
#include "dialects/lsf/job_fields.hpp"

namespace stint::cli::lsf_shared {

struct Search {
    const lsf::Arguments* arguments = nullptr;
    std::optional<Instant> finished_since; // of the jobs that are not named
    bool needs_usage = false;
    bool needs_files = true; // of other dialects' jobs
};

// Visits the records that pass the options -a, -d, -r, -p and -s and the filter, some of them folded. Gives the
// operands that name no job.
Result<Words> search_jobs(const Search& search, const std::function<void(Job&, const lsf::JobEntry&)>& visit);

} // namespace stint::cli::lsf_shared
