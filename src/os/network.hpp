// TCP, between the nodes of one job.
#pragma once

#include "os/fd.hpp"

namespace stint::os {

// At `host`'s address if that is this machine's, and otherwise at all of them.
Result<Fd> listen_tcp(const std::string& host, const std::string& port);
// The next waiting connection, if there is one.
Fd accept_tcp(const Fd& listener);
Result<Fd> connect_tcp(const std::string& host, const std::string& port);
std::string peer_address(const Fd& socket);

} // namespace stint::os
