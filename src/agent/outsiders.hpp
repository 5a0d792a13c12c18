#pragma once

#include "core/environment.hpp"
#include "os/processes.hpp"

#include <map>

namespace stint::agent {

// The processes that a real Slurm's srun has started for the job on this node. They are not the agent's descendants,
// so what they use in their last moments is missed.
class Outsiders {
public:
    // `own` are the agent's descendants.
    void look(const Environment& job, const std::vector<os::Process>& own);

    [[nodiscard]] Duration cpu_time() const { return cpu_time_; }
    [[nodiscard]] Bytes memory() const { return memory_; }

private:
    std::map<std::pair<pid_t, std::uint64_t>, Duration> trees_; // the time so far, by their root and its birth
    Duration cpu_time_{};
    Bytes memory_;
};

// Through each of its srun processes among those, which passes the signal on.
void signal_outsiders(const std::vector<os::Process>& own, int number);

} // namespace stint::agent
