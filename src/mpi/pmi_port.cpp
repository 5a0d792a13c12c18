#include "mpi/pmi_port.hpp"

#include "core/fingerprint.hpp"

namespace stint::mpi {
namespace {

// Anyone on this machine can call, and must not use up our descriptors.
constexpr std::size_t most_programs = 512;

} // namespace

PmiPort::PmiPort(const Layout& layout, Host& host, os::LoopbackListener listener)
    : layout_(&layout), host_(&host), listener_(std::move(listener)),
      password_(std::to_string(fingerprint(layout.name) % INT32_MAX)) {}

void PmiPort::add_variables(Environment& environment) const {
    environment["PMI_PORT"] = fmt("127.0.0.1:{}", listener_.port);
    environment["PMI_ID"] = password_;
}

void PmiPort::watch(os::Poller& poller) {
    servers_.remove_if([](const PmiServer& server) { return !server.has_clients(); });
    for (auto& server : servers_) server.watch(poller);
    poller.on_readable(servers_.size() < most_programs ? listener_.socket.get() : -1, [this] {
        if (auto caller = os::accept_tcp(listener_.socket))
            servers_.emplace_back(*layout_, *host_).admit(std::move(caller), password_);
    });
}

} // namespace stint::mpi
