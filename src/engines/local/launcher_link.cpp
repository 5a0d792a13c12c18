#include "engines/local/launcher_link.hpp"

#include "os/socket.hpp"
#include "protocol/command_links.hpp"
#include "protocol/python_package.hpp"

#include <unistd.h>

namespace stint::engines::local {

LauncherLink::~LauncherLink() {
    if (socket_) (void)os::send_descriptors(socket_, {});
}

Result<> LauncherLink::start_launcher() {
    if (makes_tools_) TRY(protocol::link_commands(home_.command_folder()));
    if (makes_tools_) TRY(protocol::unpack_python_package(home_.python_folder()));
    auto [ours, theirs] = TRY(os::socket_pair());
    const auto program = protocol::stint_program();
    TRY(start_({.program = program,
                .arguments = {program, "launcher", home_.state(), home_.config(), home_.sockets()},
                .inheritance = {.umask = 077},
                .streams = {theirs.get(), STDERR_FILENO, STDERR_FILENO}}));
    socket_ = std::move(ours);
    return {};
}

Result<> LauncherLink::start_agent(const os::Fd& journal, const os::Fd& listener, const os::Fd& link) {
    const std::array descriptors{journal.get(), listener.get(), link.get()};
    if (socket_ && os::send_descriptors(socket_, descriptors)) return {};
    TRY(start_launcher());
    return os::send_descriptors(socket_, descriptors);
}

void LauncherLink::watch(os::Poller& poller) {
    // It never writes, so this means that it has died.
    poller.on_readable(socket_.get(), [this] { socket_.close(); });
}

} // namespace stint::engines::local
