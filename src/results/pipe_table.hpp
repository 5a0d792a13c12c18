#pragma once

#include "core/text.hpp"

namespace stint::results {

// A right-aligned Markdown table, spaced as perun's are. Every line ends with a newline.
std::string pipe_table(const Words& header, const std::vector<Words>& rows);

} // namespace stint::results
