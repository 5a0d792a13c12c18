// Serves the commands that run inside jobs elsewhere, whose requests come through a store. Each reaches only its own
// cluster.
#pragma once

#include "controller/dispatcher.hpp"
#include "protocol/channel.hpp"

#include <list>

namespace stint::controller {

class JobRequests {
public:
    // The server is to answer the request on that socket, as it would a command here.
    using Forward = std::function<void(os::Fd socket, protocol::Request request, Target target)>;

    JobRequests(Engines& engines, Dispatcher& dispatcher, const ConfigFile& config, Forward forward)
        : engines_(&engines), dispatcher_(&dispatcher), config_(&config), forward_(std::move(forward)) {}

    // Before the turn's reports, which may end the jobs that ask.
    void take(Instant now);
    void conclude(bool committed);
    void watch(os::Poller& poller);

private:
    struct Open {
        RemoteEngine* engine = nullptr;
        engines::remote::JobRequest request;
        std::optional<protocol::Channel> server;
        std::vector<protocol::Reply> replies;
    };

    void forward(Open& open, Instant now);

    Engines* engines_;
    Dispatcher* dispatcher_;
    const ConfigFile* config_;
    Forward forward_;
    std::list<Open> open_;
};

} // namespace stint::controller
