#pragma once

#include "protocol/channel.hpp"
#include "protocol/node_messages.hpp"

namespace stint::node {

// Above this, a sender is made to wait for its reader to catch up.
inline constexpr std::size_t congested_bytes = 1U << 20U;

// Carries numbered conversations to and from this node's agent.
class AgentPort {
public:
    explicit AgentPort(std::string socket) : socket_(std::move(socket)) {}

    void deliver(const protocol::ToNode& parcel);
    void watch(os::Poller& poller);
    std::vector<protocol::FromNode> collect();

private:
    std::string socket_;
    std::map<std::uint32_t, protocol::Channel> streams_;
};

} // namespace stint::node
