#pragma once

#include "node/context.hpp"
#include "node/worker.hpp"

namespace stint::node {

// Where a runner leaves its RunnerEnd.
inline constexpr int end_descriptor = 3;

// Starts each runner as this program again, with its assignment on standard input.
class RunnerProcesses final : public Runners {
public:
    // `command` starts it as a node.
    RunnerProcesses(const Context& context, Words command) : context_(&context), command_(std::move(command)) {}

    void start(const Assignment& assignment) override;
    void kill(const protocol::ShareId& share) override;
    std::vector<RunnerEnd> collect() override;
    [[nodiscard]] Bytes free_disk() const override;

    void signal_all(int number) const;
    [[nodiscard]] bool has_any() const { return !running_.empty(); }

private:
    struct Process {
        protocol::ShareId share;
        std::string folder;
        os::Fd end;
        bool is_killed = false;
    };

    Result<> try_starting(const Assignment& assignment);

    const Context* context_;
    Words command_;
    std::uint64_t started_ = 0;
    std::map<pid_t, Process> running_;
    std::vector<RunnerEnd> ended_;
};

} // namespace stint::node
