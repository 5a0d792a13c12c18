// perun's commands. Each is also `stint NAME`, and takes perun's global options itself.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::cli {

Result<int> perun(const Words& words);
// One of those that come before perun's subcommand.
bool is_perun_option(std::string_view word);

Result<int> monitor_command(const Words& words);
Result<int> sensors(const Words& words);
Result<int> showconf(const Words& words);
Result<int> metadata(const Words& words);
Result<int> export_results(const Words& words);
Result<int> report(const Words& words);
// For @perun: joins a run, and hands the conversation to the Python process that asked.
Result<int> attach(const Words& words);

} // namespace stint::cli
