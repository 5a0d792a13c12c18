// Between the first node of a job and its others, and through a tunnel between the controller and the first.
#pragma once

#include "protocol/agent_messages.hpp"
#include "protocol/mail.hpp"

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
    std::uint64_t serial = 0; // through a tunnel: of the changes that must be home before what follows is passed on
};

// One blob of a StoreChannel.
struct Frame {
    Words messages;
    std::uint64_t taken = 0; // of the other end's frames
};

using Downward = std::variant<Greeting, Job, Directive, Signal, ToNode, SharedFolder>;
using Upward = std::variant<Greeting, Step, FromNode, Profile, NodeChanges>;

} // namespace stint::protocol
