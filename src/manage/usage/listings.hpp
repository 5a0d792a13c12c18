#pragma once

#include "core/error.hpp"
#include "usage/tally.hpp"

namespace stint::manage {

// The tally's sweeps or groups, as a table, JSON or CSV. A table has fewer amounts, unless it `is_long`.
Result<std::string> list_usage(const usage::Tally& tally, std::string_view format, bool is_long);

} // namespace stint::manage
