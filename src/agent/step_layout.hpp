#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::agent {

struct NodeShare {
    std::uint32_t node = 0; // its place in the job
    std::uint32_t tasks = 0;
};

// Where a step's tasks go, in blocks. `load` is how many tasks each of `hosts` has already.
Result<std::vector<NodeShare>> lay_out(const protocol::StartStep& request, const Words& hosts,
                                       const std::vector<std::uint32_t>& load);

// What to ask of each of those nodes' agents.
std::vector<protocol::StartStep> divide(const protocol::StartStep& request, StepId id, const Words& hosts,
                                        const std::vector<NodeShare>& shares);

// The step as a whole, from its parts by their place among `hosts`. It has ended once all have.
Step merge(const std::map<std::uint32_t, Step>& parts, const Words& hosts);

class StepNumbers {
public:
    StepId next(const protocol::StartStep& request) {
        return StepId{request.is_recorded ? recorded_++ : unrecorded_++};
    }

private:
    std::int32_t recorded_ = 0;
    std::int32_t unrecorded_ = protocol::first_unrecorded_step;
};

} // namespace stint::agent
