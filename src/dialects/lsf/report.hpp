#pragma once

#include "dialects/common/setting.hpp"

namespace stint::lsf {

// The summary that LSF adds to a job's output, in the form that it has when the output comes first.
std::string job_report(const dialects::Finale& finale);

} // namespace stint::lsf
