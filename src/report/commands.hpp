// The commands of stint-report. Each takes the words after its name, and gives the exit status.
#pragma once

#include "dialects/common/options.hpp"

namespace stint::report {

Result<int> export_command(const Words& words);
Result<int> report_command(const Words& words);

} // namespace stint::report
