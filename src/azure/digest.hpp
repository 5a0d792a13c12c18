#pragma once

#include "core/error.hpp"

namespace stint::azure {

// In hexadecimal.
std::string sha256(std::string_view bytes);
Result<std::string> sha256_of_file(const std::string& path);

} // namespace stint::azure
