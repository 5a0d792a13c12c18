// The config.json that Azure ML's studio and SDKs write.
#pragma once

#include "core/cloud.hpp"
#include "core/error.hpp"

namespace stint::manage {

// `place` is such a file, or a folder from which to search upwards as the SDKs do. Absent if a search finds none.
Result<std::optional<WorkspaceAddress>> read_workspace_file(const std::string& place);

} // namespace stint::manage
