#include "protocol/channel.hpp"

#include <cstring>
#include <sys/socket.h>

namespace stint::protocol {
namespace {

using Length = std::uint32_t;

} // namespace

Channel::Channel(os::Fd socket) : socket_(std::move(socket)) { os::set_nonblocking(socket_); }

std::size_t Channel::begin_frame() {
    if (sent_ > unsent()) outgoing_.erase(0, std::exchange(sent_, 0));
    outgoing_.append(sizeof(Length), '\0');
    return outgoing_.size();
}

void Channel::end_frame(std::size_t start) {
    const auto length = static_cast<Length>(outgoing_.size() - start);
    std::memcpy(&outgoing_[start - sizeof length], &length, sizeof length);
    write();
}

std::optional<std::string_view> Channel::take_frame() {
    const auto waiting = std::string_view(incoming_).substr(taken_);
    Length length = 0;
    if (waiting.size() < sizeof length) return std::nullopt;
    std::memcpy(&length, waiting.data(), sizeof length);
    if (length > message_bytes_) {
        close();
    } else if (waiting.size() < sizeof length + length) {
        incoming_.reserve(taken_ + sizeof length + length);
    } else {
        taken_ += sizeof length + length;
        return waiting.substr(sizeof length, length);
    }
    return std::nullopt;
}

void Channel::watch(os::Poller& poller, bool reading) {
    if (reading) poller.on_readable(socket_.get(), [this] { read(); });
    if (unsent() > 0) poller.on_writable(socket_.get(), [this] { write(); });
}

void Channel::wait() {
    os::Poller poller;
    watch(poller);
    poller.wait();
}

void Channel::flush(Duration patience) {
    for (auto before = std::string::npos; unsent() > 0 && unsent() < before;) {
        before = unsent();
        os::Poller poller;
        poller.on_writable(socket_.get(), [this] { write(); });
        poller.wake_after(patience);
        poller.wait();
    }
}

void Channel::close() {
    socket_.close();
    outgoing_.clear();
    sent_ = 0;
}

void Channel::read() {
    const auto bytes = os::read_some(socket_.get());
    if (!bytes) return;
    incoming_.erase(0, std::exchange(taken_, 0));
    incoming_ += *bytes;
    if (bytes->empty()) close();
}

void Channel::write() {
    const auto count = ::send(socket_.get(), &outgoing_[sent_], unsent(), MSG_NOSIGNAL);
    // After an error the socket stays open, since the peer's last words may still be unread.
    if (count >= 0) sent_ += static_cast<std::size_t>(count);
    else if (errno != EAGAIN && errno != EINTR) sent_ = outgoing_.size();
}

} // namespace stint::protocol
