#pragma once

#include "manage/findings.hpp"
#include "protocol/home.hpp"

namespace stint::manage {

// Runs one job that leans on each thing that we assume of Azure, and notes which held.
Result<> run_trial_job(const protocol::Home& home, const dialects::Arguments& arguments, Findings& findings);

} // namespace stint::manage
