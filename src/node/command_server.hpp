// Takes the requests of the commands that a job runs, as a controller would.
#pragma once

#include "protocol/channel.hpp"
#include "protocol/controller_messages.hpp"

#include <list>

namespace stint::node {

// Whoever asked. It may be answered at any time, and need not be there any more.
class Caller {
public:
    explicit Caller(const std::shared_ptr<protocol::Channel>& channel) : channel_(channel) {}
    void reply(const protocol::Reply& reply) const;
    [[nodiscard]] bool has_gone() const { return channel_.expired(); }

private:
    std::weak_ptr<protocol::Channel> channel_;
};

class CommandServer {
public:
    using Handler = std::function<void(protocol::Request, const protocol::Shell&, const Caller&)>;

    CommandServer(os::Fd listener, Handler handler) : listener_(std::move(listener)), handler_(std::move(handler)) {}

    void watch(os::Poller& poller);
    void serve();

private:
    os::Fd listener_;
    Handler handler_;
    std::list<std::shared_ptr<protocol::Channel>> callers_;
};

} // namespace stint::node
