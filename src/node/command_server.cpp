#include "node/command_server.hpp"

#include "os/socket.hpp"

namespace stint::node {

void Caller::reply(const protocol::Reply& reply) const {
    if (const auto channel = channel_.lock()) channel->send(reply);
}

void CommandServer::watch(os::Poller& poller) {
    poller.on_readable(listener_.get(), [this] {
        while (auto socket = os::accept_from(listener_))
            callers_.push_back(std::make_shared<protocol::Channel>(std::move(socket)));
    });
    for (const auto& caller : callers_) caller->watch(poller);
}

void CommandServer::serve() {
    for (const auto& channel : callers_) {
        const auto envelope = channel->take<protocol::Envelope>();
        if (!envelope) continue;
        auto request =
            envelope->build == protocol::build ? protocol::decode<protocol::Request>(envelope->request) : std::nullopt;
        if (request) handler_(std::move(*request), envelope->shell, Caller(channel));
        else Caller(channel).reply(Error{Fault::System, "this command is from another build than the job's agent"});
    }
    callers_.remove_if([](const auto& channel) { return !channel->is_open(); });
}

} // namespace stint::node
