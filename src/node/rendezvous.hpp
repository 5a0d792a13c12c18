// How a job's nodes find each other. The first listens only until all have joined, and each side
// proves itself with a word from the manifest, which only those who may change the job can read.
#pragma once

#include "node/station.hpp"
#include "protocol/channel.hpp"

namespace stint::node {

struct Crew {
    Words hosts;                          // by rank
    std::vector<protocol::Channel> links; // likewise; the first is unused
};

Result<Crew> gather_crew(const Station& station);
Result<protocol::Channel> join_crew(const Station& station);

} // namespace stint::node
