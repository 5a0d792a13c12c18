// Asks the controller, through the store, for the commands in a job. No call waits.
#pragma once

#include "node/share_link.hpp"
#include "protocol/controller_messages.hpp"

#include <list>

namespace stint::node {

class ControllerLink {
public:
    using Replies = std::vector<protocol::Reply>;
    // Gets none if the controller does not answer.
    using Handler = std::function<void(Replies)>;

    ControllerLink(const Context& context, os::ThreadPool& threads, ShareLink& link)
        : context_(&context), threads_(&threads), link_(&link) {}

    // One that `lasts` is left for a controller that is away, and is in the store before `done` is called.
    void ask(protocol::NodeRequest request, bool lasts, Handler done);
    void act();
    void watch(os::Poller& poller) const;

private:
    struct Question {
        std::string word;
        Handler done;
        std::string blob;
        std::optional<os::Tick> sent;
        std::optional<os::Tick> next_look; // absent while it is being sent, or one is under way
    };

    void take(std::list<Question>::iterator question, const std::optional<std::string>& reply);

    const Context* context_;
    os::ThreadPool* threads_;
    ShareLink* link_;
    std::list<Question> questions_;
    Words replies_read_;
    std::string unanswered_; // the controller is away while this request is in the store
};

} // namespace stint::node
