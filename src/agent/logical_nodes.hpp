#pragma once

#include "agent/step_router.hpp"

namespace stint::agent {

// A job's nodes when they are all this machine. Its one agent plays each of them, over a connection of its own for
// every part of a step, so steps are routed just as among rented nodes.
class LogicalNodes final : StepRouter::Nodes {
public:
    // `connect` is given the agent's end of each new connection.
    LogicalNodes(const Job& job, std::function<void(os::Fd)> connect)
        : connect_(std::move(connect)), router_(*this, job, {}) {}

    [[nodiscard]] StepRouter& router() { return router_; }
    void serve();
    void watch(os::Poller& poller);
    // Passes on the last words of the parts, which `flush_parts` sends as far as there is room. It says if any are
    // left.
    void wind_up(const std::function<bool()>& flush_parts, Duration patience);

private:
    void send(std::uint32_t node, protocol::ToNode packet) override;

    std::function<void(os::Fd)> connect_;
    StepRouter router_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, protocol::Channel> parts_; // by stream and node
};

} // namespace stint::agent
