// Lists such as A,B=1,C='x,y', which say what variables a job gets.
#pragma once

#include "core/text.hpp"

namespace stint::dialects {

// Commas inside quotes belong to the value.
Words split_variable_list(std::string_view list, bool keeps_quotes = false);
// With dots for each value, which may be a secret.
std::string without_values(std::string_view list);

} // namespace stint::dialects
