// Unix stream sockets, between processes of one user only.
#pragma once

#include "os/fd.hpp"

#include <span>
#include <sys/types.h>
#include <vector>

namespace stint::os {

// Replaces whatever was at `path`.
Result<Fd> listen_at(const std::string& path);
// Listens at `@NAME`, which is no file and is free again once its holder has gone. Empty if another holds it.
Result<Fd> claim_name(const std::string& name);
// To a path, or an `@NAME`.
Result<Fd> connect_to(const std::string& path);
// The next waiting connection from our own user, if there is one. Others are hung up on.
Fd accept_from(const Fd& listener);
// For a listener that another process made. Those who connect from now on find this one as their peer.
void take_over(const Fd& listener);
pid_t peer_process(const Fd& socket);
Result<std::pair<Fd, Fd>> socket_pair();

// Sends one byte that carries copies of `descriptors`.
Result<> send_descriptors(const Fd& socket, std::span<const int> descriptors);
// Absent when the peer has gone.
std::optional<std::vector<Fd>> receive_descriptors(int socket);

} // namespace stint::os
