#include "node/agent_port.hpp"

#include "protocol/client.hpp"

namespace stint::node {

void AgentPort::deliver(const protocol::ToNode& packet) {
    if (!packet.message) {
        streams_.erase(packet.stream);
    } else if (const auto stream = streams_.find(packet.stream); stream != streams_.end()) {
        stream->second.send(*packet.message);
    } else if (const bool is_step = std::holds_alternative<protocol::StartStep>(*packet.message);
               is_step || std::holds_alternative<protocol::Claim>(*packet.message) ||
               std::holds_alternative<protocol::Attach>(*packet.message)) {
        streams_[packet.stream] = protocol::call_agent(is_step && !router_.empty() ? router_ : socket_, *packet.message)
                                      .value_or(protocol::Channel());
    }
}

void AgentPort::watch(os::Poller& poller) {
    for (auto& [number, stream] : streams_) stream.watch(poller);
}

std::vector<protocol::FromNode> AgentPort::collect() {
    std::vector<protocol::FromNode> packets;
    for (auto& [number, stream] : streams_) {
        while (auto message = stream.take<protocol::FromAgent>()) packets.push_back({number, std::move(message)});
        if (!stream.is_open()) packets.push_back({number, std::nullopt});
    }
    std::erase_if(streams_, [](const auto& stream) { return !stream.second.is_open(); });
    return packets;
}

} // namespace stint::node
