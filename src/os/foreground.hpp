// Running a command that must not notice that it has a parent.
#pragma once

#include "os/spawn.hpp"

#include <csignal>

namespace stint::os {

// Unlike `spawn`, the child keeps our descriptors, process group, limits and ignored signals, and dies with us.
// From the first child on, signals that are sent to us are passed to the child that we wait for.
class Foreground {
public:
    Foreground();

    // `kept` is a descriptor that it inherits although it is closed on exec.
    Result<Reaped> run(const std::string& program, Words arguments, const Environment& environment, int kept = -1);
    // Has a signal come that asks us to stop? It was passed on, if there was a child.
    [[nodiscard]] std::optional<int> interruption();
    // Ends as the child did. Returns, with its code, only if no signal ended it.
    static int end_like(ExitStatus exit);

private:
    sigset_t passed_{};
    sigset_t original_mask_{};
    struct sigaction original_child_action_{};
    std::optional<int> interruption_;
};

} // namespace stint::os
