#pragma once

#include "protocol/channel.hpp"
#include "protocol/node_messages.hpp"

namespace stint::node {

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
