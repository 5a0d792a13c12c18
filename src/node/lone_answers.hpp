// What a node tells a job's commands while the controller is away.
#pragma once

#include "node/cluster_view.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::node {

protocol::PackedJobs pack(const std::vector<Job>& jobs);
bool is_cancellation(const protocol::Request& request);

// `own` is the runner's offer. It waits for the store.
Result<std::vector<protocol::Reply>> answer_alone(const protocol::Request& request, ClusterView& view,
                                                  const protocol::Offer& own);

} // namespace stint::node
