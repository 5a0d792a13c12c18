#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

namespace stint {

// A whole number of MiB, or of K, M, G, T or P with an optional B, in either case. Rounds up.
std::optional<Mebibytes> parse_memory(std::string_view text);

} // namespace stint
