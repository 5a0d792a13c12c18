#pragma once

#include "core/error.hpp"

namespace stint::azure {

// In hexadecimal.
std::string sha256(std::string_view bytes);

} // namespace stint::azure
