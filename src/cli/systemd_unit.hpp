#pragma once

#include "core/environment.hpp"

namespace stint::cli {

// A user unit that starts the controller which a shell with these variables uses.
std::string systemd_unit(const std::string& program, const Environment& variables);

} // namespace stint::cli
