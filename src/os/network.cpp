#include "os/network.hpp"

#include "core/text.hpp"

#include <array>
#include <ifaddrs.h>
#include <memory>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

namespace stint::os {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Result<Addresses> look_up(const char* host, const std::string& port) {
    const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host, port.c_str(), &wanted, &found); error != 0)
        return fail(Fault::System,
                    fmt("cannot find {}: {}", host != nullptr ? host : "this machine", gai_strerror(error)));
    return Addresses(found, freeaddrinfo);
}

void set_option(const Fd& socket, int level, int option, int value = 1) {
    setsockopt(socket.get(), level, option, &value, sizeof value);
}

// So that a node that vanishes is missed within minutes.
Fd tuned(Fd socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    return socket;
}

} // namespace

Result<Fd> listen_tcp(const std::string& host, const std::string& port) {
    for (const auto* name : {host.c_str(), static_cast<const char*>(nullptr)}) {
        const auto address = look_up(name, port);
        Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        set_option(listener, SOL_SOCKET, SO_REUSEADDR);
        if (address && bind(listener.get(), (*address)->ai_addr, (*address)->ai_addrlen) == 0 &&
            listen(listener.get(), SOMAXCONN) == 0) {
            return listener;
        }
        if (address && errno != EADDRNOTAVAIL) break;
    }
    return system_error("listen at port", port);
}

Result<LoopbackListener> listen_on_loopback() {
    Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), generic, &size) != 0)
        return system_error("listen at", "127.0.0.1");
    return LoopbackListener{std::move(listener), ntohs(address.sin_port)};
}

bool has_network() {
    ifaddrs* first = nullptr;
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> all(getifaddrs(&first) == 0 ? first : nullptr, freeifaddrs);
    for (const auto* one = all.get(); one != nullptr; one = one->ifa_next) {
        if (one->ifa_addr != nullptr && one->ifa_addr->sa_family == AF_INET && (one->ifa_flags & IFF_LOOPBACK) == 0)
            return true;
    }
    return false;
}

Fd accept_tcp(const Fd& listener) { return tuned(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC))); }

Result<Fd> connect_tcp(const std::string& host, const std::string& port) {
    const auto address = TRY(look_up(host.c_str(), port));
    Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connect(connection.get(), address->ai_addr, address->ai_addrlen) != 0)
        return system_error("connect to", fmt("{}:{}", host, port));
    return tuned(std::move(connection));
}

std::string peer_address(const Fd& socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    std::array<char, NI_MAXHOST> text{};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (getpeername(socket.get(), generic, &size) == 0)
        getnameinfo(generic, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
}

} // namespace stint::os
