#include "node/rendezvous.hpp"

#include "os/files.hpp"
#include "os/network.hpp"
#include "protocol/node_messages.hpp"

#include <algorithm>
#include <list>
#include <set>

namespace stint::node {
namespace {

// Nodes fetch their image and mount their shares at their own pace.
constexpr auto patience = std::chrono::minutes(15);
constexpr std::size_t greeting_bytes = 4096;

// Takes as long whichever letter differs.
bool proves(std::string_view given, std::string_view secret) {
    unsigned difference = given.size() == secret.size() && !secret.empty() ? 0 : 1;
    for (std::size_t at = 0; at < std::min(given.size(), secret.size()); ++at)
        difference |= static_cast<unsigned>(given[at] ^ secret[at]);
    return difference == 0;
}

template <class Message>
std::optional<protocol::Greeting> greeting_in(const std::optional<Message>& message, std::string_view secret) {
    const auto* greeting = message ? std::get_if<protocol::Greeting>(&*message) : nullptr;
    return greeting != nullptr && proves(greeting->proof, secret) ? std::optional(*greeting) : std::nullopt;
}

Result<std::pair<std::string, std::string>> meeting_place() {
    const auto host = os::variable("MASTER_ADDR");
    const auto port = os::variable("MASTER_PORT");
    if (!host || !port) return fail(Fault::System, "the engine did not say where the job's first node is");
    return std::pair(*host, *port);
}

// Host names if they are sure to lead to the nodes, and otherwise addresses, which always do.
Words choose_names(const Words& names, const Words& addresses) {
    const auto known = split_list(os::read_file("/etc/hosts").value_or(""), blanks);
    if (std::set(names.begin(), names.end()).size() == names.size() &&
        std::ranges::all_of(names, [&](const auto& name) { return std::ranges::contains(known, name); })) {
        return names;
    }
    // The engine's list is the nodes' own addresses, where a connection's may be a gateway's.
    auto listed = split_list(os::variable("AZ_BATCH_HOST_LIST").value_or(""));
    return listed.size() == addresses.size() ? listed : addresses;
}

} // namespace

Result<Crew> gather_crew(const protocol::Manifest& manifest) {
    const auto nodes = manifest.job.spec.resources.nodes;
    const auto [host, port] = TRY(meeting_place());
    const auto listener = TRY(os::listen_tcp(host, port));
    Crew crew{.links = std::vector<protocol::Channel>(nodes)};
    Words names(nodes, os::host_name());
    Words addresses(nodes, host);
    std::list<protocol::Channel> callers;
    const auto deadline = os::tick() + patience;
    for (std::uint32_t joined = 1; joined < nodes;) {
        if (os::tick() > deadline) return fail(Fault::System, fmt("only {} of the job's {} nodes came", joined, nodes));
        os::Poller poller;
        poller.on_readable(listener.get(), [&] {
            while (auto socket = os::accept_tcp(listener))
                callers.emplace_back(std::move(socket)).limit_messages(greeting_bytes);
        });
        for (auto& caller : callers) caller.watch(poller);
        poller.wake_at(deadline);
        poller.wait();
        callers.remove_if([&](protocol::Channel& caller) {
            const auto message = caller.take<protocol::Upward>();
            const auto greeting = greeting_in(message, manifest.call);
            if (!greeting || greeting->rank == 0 || greeting->rank >= nodes || crew.links[greeting->rank].is_open())
                return message || !caller.is_open();
            names[greeting->rank] = greeting->host;
            addresses[greeting->rank] = os::peer_address(caller.socket());
            caller.limit_messages(limits::message_bytes);
            caller.send(protocol::Downward(protocol::Greeting{manifest.response}));
            crew.links[greeting->rank] = std::move(caller);
            ++joined;
            return true;
        });
    }
    crew.hosts = choose_names(names, addresses);
    return crew;
}

Result<protocol::Channel> join_crew(const protocol::Manifest& manifest, std::uint32_t rank) {
    const auto [host, port] = TRY(meeting_place());
    auto socket = os::connect_tcp(host, port);
    for (const auto deadline = os::tick() + patience; !socket && os::tick() < deadline;
         socket = os::connect_tcp(host, port))
        os::pause_for(std::chrono::milliseconds(50));
    protocol::Channel link(TRY(std::move(socket)));
    link.send(protocol::Upward(protocol::Greeting{manifest.call, rank, os::host_name()}));
    if (!greeting_in(link.receive<protocol::Downward>(), manifest.response))
        return fail(Fault::System, fmt("what answers at {}:{} is not the job's first node", host, port));
    return link;
}

} // namespace stint::node
