#pragma once

#include "os/spawn.hpp"

namespace stint::os {

struct Captured {
    std::string output;
    std::string errors;
    std::optional<ExitStatus> exit; // absent if another thread reaped it first
};

// Runs a program to its end, with no input. It is killed once `limit` has passed.
Result<Captured> capture(Command command, Duration limit);

} // namespace stint::os
