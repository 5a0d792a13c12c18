// Between the first node of a job and its others, which all run the same build.
#pragma once

#include "protocol/agent_messages.hpp"
#include "protocol/mailbox.hpp"

namespace stint::protocol {

struct Greeting {
    std::string proof; // the manifest's call, or its response
    std::uint32_t rank = 0;
    std::string host;
};

// One of many conversations with a node's agent. With no message, that conversation is over.
struct ToNode {
    std::uint32_t stream = 0;
    std::optional<ToAgent> message;
};

struct FromNode {
    std::uint32_t stream = 0;
    std::optional<FromAgent> message;
};

using Downward = std::variant<Greeting, Job, Directive, Signal, ToNode>;
using Upward = std::variant<Greeting, Step, FromNode, Profile, FilePiece>;

} // namespace stint::protocol
