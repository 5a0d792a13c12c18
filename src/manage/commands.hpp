// stint's own commands that need the Azure SDK. They run in the caller's environment, not the controller's.
#pragma once

#include "dialects/common/options.hpp"

namespace stint::manage {

// `words` begin with the command's name. Absent if there is no such command; otherwise its exit status.
std::optional<int> run_command(const Words& words);

Result<int> cluster(const Words& words);
Result<int> doctor(const Words& words);
Result<int> environment_command(const Words& words);
Result<int> deploy_command(const Words& words);
Result<int> container_command(const Words& words);
Result<int> compute_command(const Words& words);
Result<int> schedule_command(const Words& words);
Result<int> usage_command(const Words& words);
Result<int> workers_command(const Words& words);

void say(std::string_view text);
// A line on standard error.
void remark(std::string_view text);

} // namespace stint::manage
