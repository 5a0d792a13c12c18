#pragma once

#include "mpi/pmi_server.hpp"
#include "os/network.hpp"

#include <list>

namespace stint::mpi {

// PMI for a lone task. It has a port in place of a socket, so that it can run several programs at once, or by way of a
// launcher that closes descriptors, as Python's subprocess does. Each that calls is a world of one.
class PmiPort {
public:
    PmiPort(const Layout& layout, Host& host, os::LoopbackListener listener);

    void add_variables(Environment& environment) const;
    void watch(os::Poller& poller);

private:
    const Layout* layout_;
    Host* host_;
    os::LoopbackListener listener_;
    std::string password_;
    std::list<PmiServer> servers_;
};

} // namespace stint::mpi
