#include "mpi/pmix_port.hpp"

#include "core/overloaded.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/command_links.hpp"

#include <array>
#include <sys/socket.h>
#include <unistd.h>

namespace stint::mpi {
namespace {

// Anyone on this machine can call, so those that say nothing must not use up our descriptors.
constexpr std::size_t most_strange_callers = 64;

} // namespace

// What PMIx_server_setup_fork would give.
void PmixPort::add_variables(Environment& environment, std::uint32_t rank) const {
    const auto address = fmt("{}.0;tcp4://127.0.0.1:{}", pmix_server_name, listener_.port);
    for (const auto* version : {"2", "21", "3", "4", "41"}) environment[fmt("PMIX_SERVER_URI{}", version)] = address;
    environment["PMIX_NAMESPACE"] = layout_->name;
    environment["PMIX_RANK"] = std::to_string(rank);
    environment["PMIX_HOSTNAME"] = layout_->part.hosts[layout_->part.index];
    environment["PMIX_SECURITY_MODE"] = "native";
    environment["PMIX_GDS_MODULE"] = "hash";
    environment["PMIX_BFROP_BUFFER_TYPE"] = "PMIX_BFROP_BUFFER_NON_DESC";
    environment["PMIX_SERVER_TMPDIR"] = environment["PMIX_SYSTEM_TMPDIR"] = layout_->folder;
}

Result<PmixPort::Server> PmixPort::start_server() const {
    auto [messages, their_messages] = TRY(os::socket_pair());
    auto [connections, their_connections] = TRY(os::socket_pair());
    const auto program = protocol::pmix_program();
    TRY(os::spawn({.program = program,
                   .arguments = {program},
                   .inheritance = {.umask = 077},
                   .streams = {their_messages.get(), their_connections.get(), STDERR_FILENO}}));
    Server server{protocol::Channel(std::move(messages)), std::move(connections)};
    server.messages.send(ToPmixServer(*layout_));
    return server;
}

void PmixPort::admit(os::Fd& caller) {
    const auto connection = std::move(caller);
    std::array<char, 4096> greeting{};
    const auto count = recv(connection.get(), greeting.data(), greeting.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count <= 0 || !std::string_view(greeting.data(), static_cast<std::size_t>(count)).contains(layout_->name))
        return;
    const auto number = admitted_++ / layout_->local_ranks();
    const auto passed = [&] -> Result<> {
        if (!servers_.contains(number)) servers_[number] = TRY(start_server());
        return os::send_descriptors(servers_[number].connections, std::array{connection.get()});
    }();
    if (!passed) host_->cannot_serve("the ranks cannot be wired up with PMIx: " + passed.error().what);
}

void PmixPort::watch(os::Poller& poller) {
    callers_.remove_if([](const os::Fd& caller) { return !caller; });
    while (callers_.size() > layout_->local_ranks() + most_strange_callers) callers_.pop_front();
    poller.on_readable(listener_.socket.get(), [this] {
        if (auto caller = os::accept_tcp(listener_.socket)) callers_.push_back(std::move(caller));
    });
    for (auto& caller : callers_) poller.on_readable(caller.get(), [this, &caller] { admit(caller); });
    for (auto& [number, server] : servers_) server.messages.watch(poller);
}

void PmixPort::take(std::uint32_t number, Server& server, FromPmixServer message) {
    const auto tell = [&](const RankEvent& event) {
        switch (event.kind) {
        case RankEvent::Kind::Began: return host_->has_begun(event.rank);
        case RankEvent::Kind::Finalized: return host_->has_finalized(event.rank);
        case RankEvent::Kind::Aborted: return host_->has_aborted(event.rank, event.code);
        case RankEvent::Kind::Lost: return host_->has_lost_a_rank();
        }
    };
    std::visit(Overloaded{[&](const Error& error) { host_->cannot_serve(error.what); },
                          [&](protocol::Done) { server.is_done = true; }, tell,
                          [&](protocol::Gather& contribution) {
                              contribution.key = fmt("{} {}", number, contribution.key);
                              host_->gather(std::move(contribution));
                          }},
               message);
}

void PmixPort::hear() {
    for (auto& [number, server] : servers_) {
        server.messages.read();
        while (auto message = server.messages.take<FromPmixServer>()) take(number, server, std::move(*message));
        if (!server.messages.is_open() && !server.is_done)
            host_->cannot_serve(fmt("the PMIx server, {}, has died", protocol::pmix_program()));
    }
    std::erase_if(servers_, [](const auto& entry) { return !entry.second.messages.is_open(); });
}

void PmixPort::take_gathered(const protocol::Gathered& gathered) {
    const auto [number, key] = cut(gathered.key, ' ');
    if (const auto server = servers_.find(parse_number<std::uint32_t>(number).value_or(0)); server != servers_.end())
        server->second.messages.send(ToPmixServer(protocol::Gathered{std::string(key.value_or("")), gathered.bytes}));
}

} // namespace stint::mpi
