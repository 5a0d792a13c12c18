// qstat's two tables of jobs.
#pragma once

#include "dialects/pbs/job_status.hpp"

namespace stint::pbs {

struct JobTable {
    Dialect flavour = Dialect::Pbs;
    Instant now;
    bool is_alternate = false; // what -a and the like switch to
    bool is_wide = false;
    bool shows_percent = false;
    // These are for the alternate one.
    bool shows_hosts = false;
    bool shows_comment = false;
    bool shows_start = false;
    bool is_one_line = false;
    char memory_unit = 0; // G, or M for megawords

    [[nodiscard]] std::string header(std::string_view server) const;
    [[nodiscard]] std::string row(const JobStatus& status) const;
};

} // namespace stint::pbs
