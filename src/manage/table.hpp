#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <nlohmann/json.hpp>

namespace stint::manage {

Result<> check_format(std::string_view format);
// What --format takes: table, json or csv. Each row has a value for each column.
// In a table, the columns that are `amounts` are set to the right.
Result<std::string> format_table(std::string_view format, const Words& columns,
                                 const std::vector<std::vector<nlohmann::json>>& rows, const Words& amounts = {});

} // namespace stint::manage
