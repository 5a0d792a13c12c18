// The commands of stint-report. Each takes the words after its name, and gives the exit status.
#pragma once

#include "dialects/common/options.hpp"

namespace stint::report {

Result<int> export_command(const Words& words);
Result<int> report_command(const Words& words);

// Adds --help to `options`. Absent if that was asked for, and has been printed.
Result<std::optional<dialects::Arguments>> read_arguments(std::string_view usage, std::vector<dialects::Option> options,
                                                          const Words& words);

} // namespace stint::report
