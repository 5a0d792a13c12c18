#include "agent/logical_nodes.hpp"

#include "os/socket.hpp"

namespace stint::agent {

void LogicalNodes::send(std::uint32_t node, protocol::ToNode packet) {
    const std::pair key(packet.stream, node);
    if (!packet.message) {
        parts_.erase(key);
        return;
    }
    if (std::holds_alternative<protocol::StartStep>(*packet.message)) {
        auto [ours, theirs] = os::socket_pair().value_or(std::pair<os::Fd, os::Fd>{});
        parts_[key] = ours ? protocol::Channel(std::move(ours)) : protocol::Channel();
        if (theirs) connect_(std::move(theirs));
    }
    if (const auto part = parts_.find(key); part != parts_.end()) part->second.send(*packet.message);
}

void LogicalNodes::serve() {
    router_.serve();
    std::vector<std::pair<std::uint32_t, protocol::FromNode>> packets;
    for (auto& [key, part] : parts_) {
        const auto [stream, node] = key;
        while (auto message = part.take<protocol::FromAgent>()) packets.push_back({node, {stream, std::move(message)}});
        if (!part.is_open()) packets.push_back({node, {stream, std::nullopt}});
    }
    std::erase_if(parts_, [](const auto& part) { return !part.second.is_open(); });
    for (auto& [node, packet] : packets) router_.take_packet(node, std::move(packet));
}

void LogicalNodes::watch(os::Poller& poller) {
    router_.watch(poller);
    const bool is_congested = router_.is_congested();
    for (auto& [key, part] : parts_) part.watch(poller, !is_congested);
}

void LogicalNodes::wind_up(const std::function<bool()>& flush_parts, Duration patience) {
    // A read takes less than a socket holds, so a few more follow the last write.
    constexpr int last_reads = 16;
    for (int left = last_reads; left > 0; left = flush_parts() ? last_reads : left - 1) {
        for (auto& [key, part] : parts_) part.read();
        serve();
    }
    router_.flush(patience);
}

} // namespace stint::agent
