#pragma once

#include "protocol/channel.hpp"
#include "protocol/node_messages.hpp"

namespace stint::node {

// Carries numbered conversations to and from this node's agent.
class AgentPort {
public:
    // Steps are asked of `router`, if there is one.
    explicit AgentPort(std::string socket, std::string router = {})
        : socket_(std::move(socket)), router_(std::move(router)) {}

    void deliver(const protocol::ToNode& packet);
    void watch(os::Poller& poller);
    std::vector<protocol::FromNode> collect();
    [[nodiscard]] bool is_idle() const { return streams_.empty(); }

private:
    std::string socket_;
    std::string router_;
    std::map<std::uint32_t, protocol::Channel> streams_;
};

} // namespace stint::node
