// How a job's nodes find each other. The first listens only until all have joined, and each side
// proves itself with a word from the manifest, which only those who may change the job can read.
#pragma once

#include "protocol/channel.hpp"
#include "protocol/mailbox.hpp"

namespace stint::node {

struct Crew {
    Words hosts;                          // by rank
    std::vector<protocol::Channel> links; // likewise; the first is unused
};

Result<Crew> gather_crew(const protocol::Manifest& manifest);
Result<protocol::Channel> join_crew(const protocol::Manifest& manifest, std::uint32_t rank);

} // namespace stint::node
