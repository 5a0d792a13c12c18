#pragma once

#include "core/limits.hpp"
#include "os/poller.hpp"
#include "protocol/codec.hpp"

namespace stint::protocol {

// Messages over a stream socket, each behind its length. Sending never waits: what the socket does
// not take is kept for `watch` or `flush`. A peer that hangs up or talks nonsense closes the channel.
class Channel {
public:
    Channel() = default;
    explicit Channel(os::Fd socket);

    template <class T> void send(const T& message) {
        const auto start = begin_frame();
        encode_to(outgoing_, message);
        end_frame(start);
    }

    // A message that has already arrived.
    template <class T> std::optional<T> take() {
        const auto frame = take_frame();
        if (!frame) return std::nullopt;
        auto message = decode<T>(*frame);
        if (!message) close();
        return message;
    }

    // Waits for a message. Absent if the channel closes first.
    template <class T> std::optional<T> receive() {
        while (true) {
            if (auto message = take<T>(); message || !is_open()) return message;
            wait();
        }
    }

    // Moves bytes in both directions during the poller's turn.
    void watch(os::Poller& poller, bool reading = true);
    // Takes in what has arrived, without waiting.
    void read();
    // Waits until all is sent, the peer has gone, or it has taken nothing for `patience`.
    void flush(Duration patience);
    void close();
    // For a peer that is not yet trusted.
    void limit_messages(std::size_t bytes) { message_bytes_ = bytes; }

    // Messages may be left to take after it has closed.
    [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
    [[nodiscard]] std::size_t unsent() const { return outgoing_.size() - sent_; }
    [[nodiscard]] bool is_congested() const { return unsent() > limits::congested_bytes; }
    [[nodiscard]] const os::Fd& socket() const { return socket_; }

private:
    std::size_t begin_frame();
    void end_frame(std::size_t start);
    std::optional<std::string_view> take_frame();
    void wait();
    void write();

    os::Fd socket_;
    std::string incoming_;
    std::size_t taken_ = 0;
    std::string outgoing_;
    std::size_t sent_ = 0;
    std::size_t message_bytes_ = limits::message_bytes;
};

} // namespace stint::protocol
