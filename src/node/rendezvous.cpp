#include "node/rendezvous.hpp"

#include "node/retry_queue.hpp"
#include "node/slurm_allocation.hpp"
#include "os/files.hpp"
#include "os/network.hpp"
#include "os/spawn.hpp"
#include "protocol/node_messages.hpp"

#include <algorithm>
#include <list>
#include <netinet/in.h>
#include <ranges>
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

Result<std::pair<std::string, std::string>> meeting_place(const NodeSetup& setup) {
    // On Slurm the first node takes any port, and starts the others itself.
    if (setup.is_in_slurm())
        return std::pair(os::variable("SLURM_LAUNCH_NODE_IPADDR").value_or("0.0.0.0"),
                         lookup(setup.context().given, "port").value_or("0"));
    const auto host = os::variable("MASTER_ADDR");
    const auto port = os::variable("MASTER_PORT");
    if (!host || !port) return fail(Fault::System, "the engine did not say where the job's first node is");
    return std::pair(*host, *port);
}

std::string port_of(const os::Fd& listener) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return std::to_string(ntohs(address.sin_port));
}

// As people count: n9 before n10.
void put_in_order(Peers& peers) {
    std::vector<std::pair<std::string, protocol::Channel>> others;
    for (std::size_t rank = 1; rank < peers.hosts.size(); ++rank)
        others.emplace_back(std::move(peers.hosts[rank]), std::move(peers.links[rank]));
    std::ranges::sort(others, {}, [](const auto& other) { return std::pair(other.first.size(), other.first); });
    for (std::size_t rank = 1; rank < peers.hosts.size(); ++rank)
        std::tie(peers.hosts[rank], peers.links[rank]) = std::move(others[rank - 1]);
}

// Host names if they are sure to lead to the nodes, and otherwise addresses, which always do.
Words choose_names(const Words& names, const Words& addresses, bool is_ranked) {
    const auto known = split_list(os::read_file("/etc/hosts").value_or(""), blanks);
    if (std::set(names.begin(), names.end()).size() == names.size() &&
        std::ranges::all_of(names, [&](const auto& name) { return std::ranges::contains(known, name); })) {
        return names;
    }
    // The engine's list is the nodes' own addresses, where a connection's may be a gateway's.
    auto listed = split_list(os::variable("AZ_BATCH_HOST_LIST").value_or(""));
    return is_ranked && listed.size() == addresses.size() ? listed : addresses;
}

} // namespace

Result<Peers> gather_peers(const NodeSetup& setup) {
    const auto& offer = setup.offer();
    const auto nodes = offer.job.spec.resources.nodes;
    const auto [host, port] = TRY(meeting_place(setup));
    const auto listener = TRY(os::listen_tcp(host, port));
    auto theirs = setup.context().assignment;
    std::tie(theirs.offer, theirs.word) = std::pair(offer, os::random_word());
    TRY(persist(
        [&] { return setup.context().store->put(setup.context().current_assignment(), protocol::encode(theirs)); }));
    if (setup.is_in_slurm()) TRY(start_other_nodes(setup.context(), nodes, port_of(listener)));
    Peers peers{.links = std::vector<protocol::Channel>(nodes)};
    Words names(nodes, setup.name());
    bool is_ranked = true; // by the engine
    Words addresses(nodes, host);
    std::list<protocol::Channel> callers;
    const auto deadline = os::tick() + patience;
    for (std::uint32_t joined = 1; joined < nodes;) {
        if (os::tick() > deadline) return fail(Fault::System, fmt("only {} of the job's {} nodes came", joined, nodes));
        if (setup.is_in_slurm() && os::reap()) return fail(Fault::System, "srun could not reach the job's other nodes");
        os::Poller poller;
        poller.on_readable(listener.get(), [&] {
            while (auto socket = os::accept_tcp(listener))
                callers.emplace_back(std::move(socket)).limit_messages(greeting_bytes);
        });
        for (auto& caller : callers) caller.watch(poller);
        poller.wake_after(Seconds(1));
        poller.wait();
        callers.remove_if([&](protocol::Channel& caller) {
            const auto message = caller.take<protocol::Upward>();
            auto greeting = greeting_in(message, offer.call);
            if (greeting && greeting->rank == Context::any_rank) {
                greeting->rank = joined;
                is_ranked = false;
            }
            if (!greeting || greeting->rank == 0 || greeting->rank >= nodes || peers.links[greeting->rank].is_open())
                return message || !caller.is_open();
            names[greeting->rank] = greeting->host;
            addresses[greeting->rank] = os::peer_address(caller.socket());
            caller.limit_messages(limits::message_bytes);
            caller.send(protocol::Downward(protocol::Greeting{offer.response}));
            peers.links[greeting->rank] = std::move(caller);
            ++joined;
            return true;
        });
    }
    peers.hosts = setup.is_in_slurm() ? names : choose_names(names, addresses, is_ranked);
    if (!is_ranked) put_in_order(peers);
    return peers;
}

Result<protocol::Channel> join_peers(const NodeSetup& setup) {
    const auto& offer = setup.offer();
    const auto [host, port] = TRY(meeting_place(setup));
    auto socket = os::connect_tcp(host, port);
    for (const auto deadline = os::tick() + patience; !socket && os::tick() < deadline;
         socket = os::connect_tcp(host, port))
        os::pause_for(std::chrono::milliseconds(50));
    if (!socket) return std::unexpected(socket.error());
    protocol::Channel link(std::move(*socket));
    link.send(protocol::Upward(protocol::Greeting{offer.call, setup.context().rank(), setup.name()}));
    if (!greeting_in(link.receive<protocol::Downward>(), offer.response))
        return fail(Fault::System, fmt("what answers at {}:{} is not the job's first node", host, port));
    return link;
}

} // namespace stint::node
