// What arrives on a socket, read as each program would read it; and the mail, which has no frames.
#include "fuzz.hpp"
#include "os/socket.hpp"
#include "protocol/channel.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/mail.hpp"
#include "protocol/node_messages.hpp"

namespace stint::fuzz {
namespace {

using namespace protocol;

template <class T> void require_stable(const std::optional<T>& message) {
    if (!message) return;
    const auto bytes = encode(*message);
    const auto again = decode<T>(bytes);
    require(again && encode(*again) == bytes);
}

// The stream comes in pieces of this size.
template <class T> Words messages_in(std::string_view stream, std::size_t piece) {
    auto ends = os::socket_pair().value();
    Channel channel(std::move(ends.first));
    channel.limit_messages(1U << 20U);
    Words messages;
    for (std::size_t at = 0; at < stream.size() && channel.is_open(); at += piece) {
        require(os::write_all(ends.second.get(), stream.substr(at, piece)).has_value());
        channel.read();
        while (const auto message = channel.take<T>()) {
            require_stable(message);
            messages.push_back(encode(*message));
        }
    }
    return messages;
}

template <class... Messages> void read_as(std::string_view stream) {
    (require(messages_in<Messages>(stream, stream.size()) == messages_in<Messages>(stream, 1 + (stream.size() / 3))),
     ...);
}

} // namespace

void try_input(std::string_view text) {
    read_as<Envelope, Reply, ToAgent, FromAgent, Downward, Upward>(text);
    for (const auto& bytes : messages_in<Envelope>(text, text.size()))
        require_stable(decode<Request>(decode<Envelope>(bytes).value_or(Envelope{}).request));
    require_stable(decode<Manifest>(text));
    require_stable(decode<Orders>(text));
    require_stable(decode<Offer>(text));
    require_stable(decode<QueueOrders>(text));
    require_stable(decode<Report>(text));
    require_stable(decode<WorkerReport>(text));
    require_stable(decode<ShareJournal>(text));
    require_stable(decode<ChildResult>(text));
    require_stable(decode<NodeRequest>(text));
    require_stable(decode<Frame>(text));
}

} // namespace stint::fuzz
