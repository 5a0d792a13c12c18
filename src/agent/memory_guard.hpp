#pragma once

#include "os/processes.hpp"
#include "protocol/agent_messages.hpp"

namespace stint::agent {

// Says when a job must end for its memory, or has lost a process to the kernel for it. A node's jobs need no
// controller to agree on which is furthest over its request: each shows its use in one folder.
class MemoryGuard {
public:
    struct Terms {
        std::string folder;
        std::string name; // of this job's entry there
        Bytes request;
        Bytes node; // all that the node's jobs may use together
        bool enforces = false;
        std::string root; // before /proc and /sys
    };
    struct Overrun {
        Bytes used;
        bool is_node_short = false;
    };

    explicit MemoryGuard(Terms terms);
    MemoryGuard(const MemoryGuard&) = delete;
    MemoryGuard& operator=(const MemoryGuard&) = delete;
    ~MemoryGuard();

    // `processes` are all the job's.
    std::optional<Overrun> look(const std::vector<os::Process>& processes);
    // Has the kernel killed anything since the last look? It does not say what.
    [[nodiscard]] bool kernel_has_killed() const;
    // Has it, and is a process gone that was large enough to be its choice?
    [[nodiscard]] bool has_lost_process() const;
    [[nodiscard]] bool is_over_request() const { return used_ > terms_.request; }
    [[nodiscard]] Bytes request() const { return terms_.request; }

private:
    void measure(const std::vector<os::Process>& processes, bool exactly);
    [[nodiscard]] bool must_end() const;
    [[nodiscard]] std::string entry() const { return fmt("{}/{}", terms_.folder, terms_.name); }

    Terms terms_;
    std::uint64_t kills_ = 0;
    std::optional<os::Process> largest_;
    Bytes used_;
    Bytes resident_then_; // when shared pages were last counted
    Bytes used_then_;
    std::optional<Bytes> shown_;
};

} // namespace stint::agent
