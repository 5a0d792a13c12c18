// A worker keeps the copies of folders that its jobs have finished with, so that the next job fetches only what
// differs. Runners take and leave them by renaming, so no two have the same one.
#pragma once

#include <string>

namespace stint::cloud_node {

// Moves a copy of `folder` to `path`. False if there is none.
bool take_spare_copy(const std::string& spares, const std::string& folder, const std::string& path);
void leave_spare_copy(const std::string& spares, const std::string& folder, const std::string& path);

} // namespace stint::cloud_node
