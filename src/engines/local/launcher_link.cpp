#include "engines/local/launcher_link.hpp"

#include "os/files.hpp"
#include "os/socket.hpp"
#include "protocol/command_links.hpp"
#include "protocol/job_folders.hpp"
#include "protocol/python_package.hpp"

#include <algorithm>
#include <csignal>
#include <unistd.h>

namespace stint::engines::local {

LauncherLink::~LauncherLink() {
    if (socket_) (void)os::send_descriptors(socket_, {});
    for (const auto& [pid, socket] : lent_) (void)os::send_descriptors(socket, {});
}

void LauncherLink::find_lent() {
    const auto stem = os::base_name(home_.launcher_stem());
    for (const auto& name : os::list_directory(home_.sockets())) {
        const auto pid = name.starts_with(stem) ? parse_number<pid_t>(name.substr(stem.size())) : std::nullopt;
        if (!pid || lent_.contains(*pid)) continue;
        const auto path = os::absolute_path(name, home_.sockets());
        if (auto socket = os::connect_to(path)) lent_[*pid] = std::move(*socket);
        else if (errno == ECONNREFUSED) os::remove_file(path);
    }
}

pid_t LauncherLink::choose(const Inheritance& inheritance) {
    if (os::can_give(0, inheritance)) return 0;
    find_lent();
    const auto able =
        std::ranges::find_if(lent_, [&](const auto& lent) { return os::can_give(lent.first, inheritance); });
    return able == lent_.end() ? 0 : able->first;
}

bool LauncherLink::can_give(const Inheritance& inheritance) {
    return os::can_give(0, inheritance) || choose(inheritance) != 0;
}

Result<> LauncherLink::make_tools() {
    if (!makes_tools_) return {};
    TRY(protocol::link_commands(home_.command_folder()));
    TRY(protocol::write_bash_env(home_.command_folder()));
    return protocol::unpack_python_package(home_.python_folder());
}

Result<> LauncherLink::start_launcher() {
    TRY(make_tools());
    auto [ours, theirs] = TRY(os::socket_pair());
    const auto program = protocol::stint_program();
    pid_ = TRY(start_({.program = program,
                       .arguments = {program, "launcher", home_.state(), home_.config(), home_.sockets()},
                       .inheritance = {.umask = 077},
                       .streams = {theirs.get(), STDERR_FILENO, STDERR_FILENO}}));
    socket_ = std::move(ours);
    return {};
}

Result<> LauncherLink::start_agent(pid_t lender, const os::Fd& journal, const os::Fd& listener, const os::Fd& link) {
    const std::array descriptors{journal.get(), listener.get(), link.get()};
    if (const auto lent = lent_.find(lender); lent != lent_.end()) {
        TRY(make_tools());
        return os::send_descriptors(lent->second, descriptors);
    }
    if (socket_) kill(pid_, SIGCONT); // or, if someone has stopped it, the job would never begin
    if (socket_ && os::send_descriptors(socket_, descriptors)) return {};
    TRY(start_launcher());
    return os::send_descriptors(socket_, descriptors);
}

void LauncherLink::watch(os::Poller& poller) {
    // It never writes, so this means that it has died.
    poller.on_readable(socket_.get(), [this] { socket_.close(); });
    std::erase_if(lent_, [](const auto& lent) { return !lent.second; });
    for (auto& lent : lent_) poller.on_readable(lent.second.get(), [&lent] { lent.second.close(); });
}

} // namespace stint::engines::local
