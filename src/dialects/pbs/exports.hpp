// The variables that a job takes from its submitter: next to none, unless -V or -v asks.
#pragma once

#include "dialects/common/caller.hpp"
#include "dialects/pbs/job_options.hpp"

namespace stint::pbs {

struct Exports {
    Inheritance inheritance;
    Words named; // by -v
};

Result<Exports> exports_of(const JobOptions& options, const dialects::Caller& caller);

// The command line, without the values that -v gives: they may be secrets, and the ledger keeps this for good.
std::string submit_line(const dialects::Caller& caller, const dialects::Arguments& arguments);

} // namespace stint::pbs
