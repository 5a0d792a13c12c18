#pragma once

#include <string_view>

namespace stint::os {

// One dated line on standard error, which for the controller and agents is controller.log.
// A line that repeats the one before is left out.
void log(std::string_view message);

} // namespace stint::os
