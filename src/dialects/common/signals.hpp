#pragma once

#include "core/text.hpp"

namespace stint::dialects {

// A number, or a name in any case, with or without its SIG.
std::optional<int> parse_signal(std::string_view text);
// In the order of their numbers.
Words signal_names();

} // namespace stint::dialects
