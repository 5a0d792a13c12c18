#include "node/agent_port.hpp"

#include "protocol/client.hpp"

namespace stint::node {

void AgentPort::deliver(const protocol::ToNode& parcel) {
    if (!parcel.message) {
        streams_.erase(parcel.stream);
    } else if (const auto stream = streams_.find(parcel.stream); stream != streams_.end()) {
        stream->second.send(*parcel.message);
    } else if (std::holds_alternative<protocol::StartStep>(*parcel.message)) {
        streams_[parcel.stream] = protocol::call_agent(socket_, *parcel.message).value_or(protocol::Channel());
    }
}

void AgentPort::watch(os::Poller& poller) {
    for (auto& [number, stream] : streams_) stream.watch(poller);
}

std::vector<protocol::FromNode> AgentPort::collect() {
    std::vector<protocol::FromNode> parcels;
    for (auto& [number, stream] : streams_) {
        while (auto message = stream.take<protocol::FromAgent>()) parcels.push_back({number, std::move(message)});
        if (!stream.is_open()) parcels.push_back({number, std::nullopt});
    }
    std::erase_if(streams_, [](const auto& stream) { return !stream.second.is_open(); });
    return parcels;
}

} // namespace stint::node
