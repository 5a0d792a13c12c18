#pragma once

#include "manage/findings.hpp"
#include "protocol/home.hpp"

namespace stint::manage {

// Runs one job that leans on each thing that we assume of an engine, and notes which held. Its folder is in `place`.
Result<> run_trial_job(const protocol::Home& home, const dialects::Arguments& arguments, const std::string& place,
                       Findings& findings);

} // namespace stint::manage
