#pragma once

#include "mpi/pmix_messages.hpp"
#include "os/network.hpp"
#include "protocol/channel.hpp"

#include <list>

namespace stint::mpi {

// Where one node's ranks of a step find PMIx, which Open MPI speaks. Starting a server takes far longer than a step
// does, so stint-pmix is started only when a rank calls. Each program that the tasks run in turn gets its own.
class PmixPort {
public:
    PmixPort(const Layout& layout, Host& host, os::LoopbackListener listener)
        : layout_(&layout), host_(&host), listener_(std::move(listener)) {}

    void add_variables(Environment& environment, std::uint32_t rank) const;
    void watch(os::Poller& poller);
    // Hears what the servers have said, without waiting.
    void hear();
    void take_gathered(const protocol::Gathered& gathered);

private:
    struct Server {
        protocol::Channel messages;
        os::Fd connections;
        bool is_done = false;
    };

    Result<Server> start_server() const;
    void admit(os::Fd& caller);
    void take(std::uint32_t number, Server& server, FromPmixServer message);

    const Layout* layout_;
    Host* host_;
    os::LoopbackListener listener_;
    std::list<os::Fd> callers_;               // that have yet to name the step
    std::map<std::uint32_t, Server> servers_; // by the number of their program
    std::uint32_t admitted_ = 0;
};

} // namespace stint::mpi
