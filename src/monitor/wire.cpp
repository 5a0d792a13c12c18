#include "monitor/wire.hpp"

#include <array>
#include <sys/socket.h>

namespace stint::monitor {

void Wire::send(std::string_view message) {
    outgoing_.append(message).push_back('\0');
    write();
}

std::optional<std::string> Wire::take() {
    const auto end = incoming_.find('\0');
    if (end == std::string::npos) return std::nullopt;
    auto message = incoming_.substr(0, end);
    incoming_.erase(0, end + 1);
    return message;
}

std::optional<std::string> Wire::receive() {
    while (true) {
        if (auto message = take(); message || !is_open()) return message;
        os::Poller poller;
        watch(poller);
        poller.wait();
    }
}

// The socket itself stays blocking, since Python may share it.
void Wire::read() {
    std::array<char, 4096> bytes{};
    const auto count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) incoming_.append(bytes.data(), static_cast<std::size_t>(count));
    else if (count == 0 || (errno != EAGAIN && errno != EINTR)) socket_.close();
}

void Wire::write() {
    const auto count = ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) outgoing_.erase(0, static_cast<std::size_t>(count));
    else if (errno != EAGAIN && errno != EINTR) outgoing_.clear(); // what it sent before it went is still to be read
}

void Wire::watch(os::Poller& poller) {
    poller.on_readable(socket_.get(), [this] { read(); });
    if (!outgoing_.empty()) poller.on_writable(socket_.get(), [this] { write(); });
}

void Wire::flush(Duration patience) {
    for (const auto deadline = os::tick() + patience; is_open() && !outgoing_.empty() && os::tick() < deadline;) {
        os::Poller poller;
        watch(poller);
        poller.wake_at(deadline);
        poller.wait();
    }
}

} // namespace stint::monitor
