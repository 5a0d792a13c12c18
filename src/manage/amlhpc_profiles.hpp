#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::manage {

// Makes the profile that the one word names current, or with no word lists them.
Result<int> amlhpc_profiles(const Words& words);

} // namespace stint::manage
