// Gathers jobs as PBS lists them.
#pragma once

#include "dialects/pbs/job_status.hpp"
#include "protocol/client.hpp"

namespace stint::cli::pbs_cli {

struct Census {
    std::vector<JobRef> jobs;         // empty for all; those that are named are found however old they are
    std::optional<Seconds> look_back; // for finished jobs, among all
    bool with_subjobs = false;        // after each array
    bool with_usage = false;
    bool with_files = false; // of other dialects' jobs too
};

// In order of id. A named subjob comes without its array.
Result<> take_census(const protocol::Home& home, const Census& census,
                     const std::function<void(const pbs::JobStatus&)>& visit);

// Does `ref` stand for that line of a listing, or for its array?
bool names(const JobRef& ref, const pbs::JobStatus& status);

} // namespace stint::cli::pbs_cli
