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

// The first node's folder, which the others follow before a step begins.
struct SharedFolder {
    std::string listing;
    std::uint64_t merged = 0; // the serial of the last of that node's changes that it takes in
};

struct NodeChanges {
    std::string list; // empty if there is no new one
    Words warnings;
    bool is_last = false;
};

using Downward = std::variant<Greeting, Job, Directive, Signal, ToNode, SharedFolder>;
using Upward = std::variant<Greeting, Step, FromNode, Profile, NodeChanges>;

} // namespace stint::protocol
