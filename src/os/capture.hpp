#pragma once

#include "os/spawn.hpp"

namespace stint::os {

struct Captured {
    std::string output;
    std::string errors;
    std::optional<ExitStatus> exit; // absent if another thread reaped it first
};

// Runs a program to its end. It is killed once `limit` has passed.
Result<Captured> capture(Command command, Duration limit, const std::string& input = {});

} // namespace stint::os
