#pragma once

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

#include <nlohmann/json.hpp>

namespace stint::manage {

Result<> check_format(std::string_view format);
// What --format takes: table, json or csv. Each row has a value for each column.
// In a table, the columns that are `amounts` are set to the right.
Result<std::string> format_table(std::string_view format, const Words& columns,
                                 const std::vector<std::vector<nlohmann::json>>& rows, const Words& amounts = {});

// What is not known is null, or in a table for people a question mark.
nlohmann::json money_cell(std::optional<Money> money, std::string_view format);
void say_json(const nlohmann::json& value);

} // namespace stint::manage
