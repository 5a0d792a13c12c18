// Host lists such as `gpu[08-11],login`.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint {

Result<Words> expand_hosts(std::string_view list);
// Folds neighbours only, so the order is kept.
std::string fold_hosts(const Words& hosts);
// By name, then by trailing number, without repeats.
Words sort_hosts(Words hosts);

} // namespace stint
