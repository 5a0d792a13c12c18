#pragma once

#include "core/error.hpp"
#include "core/task_set.hpp"

#include <string_view>

namespace stint::dialects {

// An array's indices: 1-9:2,20. The fault is BadArray, or Refused if they are past the limit.
Result<TaskSet> parse_indices(std::string_view text);

} // namespace stint::dialects
