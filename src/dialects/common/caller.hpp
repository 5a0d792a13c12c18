#pragma once

#include "core/environment.hpp"

namespace stint::dialects {

// The shell that runs a command.
struct Caller {
    Inheritance inheritance;
    std::string directory;
    std::string host;
    Words command_line;
};

} // namespace stint::dialects
