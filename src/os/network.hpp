// TCP, between the nodes of one job and within one.
#pragma once

#include "os/fd.hpp"

namespace stint::os {

// At `host`'s address if that is this machine's, and otherwise at all of them.
Result<Fd> listen_tcp(const std::string& host, const std::string& port);
// The next waiting connection, if there is one.
Fd accept_tcp(const Fd& listener);
Result<Fd> connect_tcp(const std::string& host, const std::string& port);
// At a free port of 127.0.0.1.
struct LoopbackListener {
    Fd socket;
    std::uint16_t port = 0;
};
Result<LoopbackListener> listen_on_loopback();
// Has this machine any address but loopback's?
bool has_network();
std::string peer_address(const Fd& socket);

} // namespace stint::os
