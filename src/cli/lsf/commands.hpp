#pragma once

#include "cli/command.hpp"

namespace stint::cli {

CommandSet lsf_commands();

Result<int> bsub(const Words& words);
Result<int> bjobs(const Words& words);
Result<int> bhist(const Words& words);
Result<int> bkill(const Words& words);
Result<int> bstop(const Words& words);
Result<int> bresume(const Words& words);
Result<int> bpeek(const Words& words);
Result<int> bwait(const Words& words);
Result<int> bqueues(const Words& words);
Result<int> bhosts(const Words& words);
Result<int> blaunch(const Words& words);
Result<int> bmod(const Words& words);
Result<int> bacct(const Words& words);
Result<int> lshosts(const Words& words);
Result<int> lsload(const Words& words);
Result<int> bparams(const Words& words);
Result<int> lsadmin(const Words& words);
Result<int> lsid(const Words& words);

} // namespace stint::cli
