// How a job's nodes find each other. The first listens only until all have joined, and each side
// proves itself with a word from the offer, which only those who may change the job can read.
#pragma once

#include "node/node_setup.hpp"
#include "protocol/channel.hpp"

namespace stint::node {

struct Peers {
    Words hosts;                          // by rank
    std::vector<protocol::Channel> links; // likewise; the first is unused
};

Result<Peers> gather_peers(const NodeSetup& setup);
Result<protocol::Channel> join_peers(const NodeSetup& setup);

} // namespace stint::node
