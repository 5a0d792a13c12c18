#pragma once

#include "protocol/channel.hpp"
#include "protocol/controller_messages.hpp"

#include <list>

namespace stint::node {

// Answers the commands that a job runs, as a controller would, but only about the jobs on this node.
class FrontDesk {
public:
    struct Jobs {
        std::function<std::vector<Job>(const JobRef&)> find;
        std::function<Result<>(const Job&, const protocol::Action&)> act;
    };

    FrontDesk(os::Fd listener, Jobs jobs) : listener_(std::move(listener)), jobs_(std::move(jobs)) {}

    void watch(os::Poller& poller);
    void serve();

private:
    [[nodiscard]] Result<std::vector<Job>> find(const JobRef& ref) const;
    [[nodiscard]] Result<protocol::Reply> answer(const protocol::Request& request) const;

    os::Fd listener_;
    Jobs jobs_;
    std::list<protocol::Channel> callers_;
};

} // namespace stint::node
