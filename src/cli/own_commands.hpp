// The commands that are stint's own. Each takes the words after its name, and gives its exit status.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::cli {

Result<int> env(const Words& words);
Result<int> link(const Words& words);
Result<int> controller(const Words& words);
Result<int> cluster(const Words& words);
Result<int> compute(const Words& words);
Result<int> environment_command(const Words& words);
Result<int> schedule(const Words& words);
Result<int> usage_command(const Words& words);
Result<int> fetch(const Words& words);
Result<int> workers(const Words& words);
Result<int> doctor(const Words& words);
// Not for users: the controller starts it.
Result<int> launcher(const Words& words);

Result<int> node_meter(const Words& words);

// Replaces this process with one of our other programs. Returns only if that fails.
Result<int> become(const std::string& program, std::string command, Words words);

} // namespace stint::cli
