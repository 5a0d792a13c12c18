#include "os/socket.hpp"
#include "os/poller.hpp"

#include <array>
#include <cstring>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace stint::os {
namespace {

constexpr int backlog = 4096;

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

Result<Fd> open_socket(const std::string& path, int flags, SocketCall call, std::string_view verb) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    errno = ENAMETOOLONG;
    if (path.size() >= sizeof address.sun_path) return system_error(verb, path);
    path.copy(address.sun_path, path.size());
    const bool is_name = path.starts_with('@');
    if (is_name) address.sun_path[0] = '\0';
    const auto size = static_cast<socklen_t>(is_name ? offsetof(sockaddr_un, sun_path) + path.size() : sizeof address);
    Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
    if (!fd || call(fd.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return system_error(verb, path);
    return fd;
}

ucred peer_of(const Fd& socket) {
    ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
    socklen_t size = sizeof peer;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

// One byte, and room for a few descriptors beside it.
class DescriptorMessage {
public:
    DescriptorMessage() {
        message_.msg_iov = &data_;
        message_.msg_iovlen = 1;
        message_.msg_control = control_.data();
        message_.msg_controllen = control_.size();
    }
    DescriptorMessage(const DescriptorMessage&) = delete;
    DescriptorMessage& operator=(const DescriptorMessage&) = delete;
    ~DescriptorMessage() = default;
    msghdr* message() { return &message_; }

private:
    char byte_ = 0;
    iovec data_{&byte_, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(8 * sizeof(int))> control_{};
    msghdr message_{};
};

} // namespace

Result<Fd> listen_at(const std::string& path) {
    unlink(path.c_str());
    auto fd = TRY(open_socket(path, SOCK_NONBLOCK, bind, "listen at"));
    if (listen(fd.get(), backlog) != 0) return system_error("listen at", path);
    return fd;
}

Result<Fd> claim_name(const std::string& name) {
    auto fd = open_socket(name, SOCK_NONBLOCK, bind, "listen at");
    if (!fd) return errno == EADDRINUSE ? Fd() : std::move(fd);
    if (listen(fd->get(), backlog) != 0) return system_error("listen at", name);
    return fd;
}

Result<Fd> connect_to(const std::string& path) {
    auto fd = TRY(open_socket(path, 0, connect, "connect to"));
    if (peer_of(fd).uid != geteuid()) return fail(Fault::System, path + " is served by another user");
    return fd;
}

Fd accept_from(const Fd& listener) {
    while (true) {
        Fd fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        // The listener stays readable, and its loop would spin until a descriptor is free.
        if (!fd && (errno == EMFILE || errno == ENFILE)) pause_for(std::chrono::milliseconds(10));
        if (!fd || peer_of(fd).uid == geteuid()) return fd;
    }
}

void take_over(const Fd& listener) { listen(listener.get(), backlog); }

pid_t peer_process(const Fd& socket) { return peer_of(socket).pid; }

Result<std::pair<Fd, Fd>> socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return system_error("make a socket pair");
    return std::pair{Fd(ends[0]), Fd(ends[1])};
}

Result<> send_descriptors(const Fd& socket, std::span<const int> descriptors) {
    DescriptorMessage passed;
    cmsghdr* header = CMSG_FIRSTHDR(passed.message());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    if (!descriptors.empty()) std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    passed.message()->msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    if (sendmsg(socket.get(), passed.message(), MSG_NOSIGNAL) != 1) return system_error("pass descriptors");
    return {};
}

std::optional<std::vector<Fd>> receive_descriptors(int socket) {
    DescriptorMessage passed;
    if (recvmsg(socket, passed.message(), MSG_CMSG_CLOEXEC) != 1) return std::nullopt;
    std::vector<Fd> received;
    const cmsghdr* header = CMSG_FIRSTHDR(passed.message());
    for (std::size_t at = 0; header != nullptr && CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
        int descriptor = -1;
        std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
        received.emplace_back(descriptor);
    }
    return received;
}

} // namespace stint::os
