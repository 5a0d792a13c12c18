// How a job submits another. It gives it an id and offers it to the workers of its queue, so that no controller is
// needed.
#pragma once

#include "node/cluster_view.hpp"
#include "node/node_setup.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::node {

// With no id, and not yet the folder that it starts from. Refuses what the controller surely would.
Result<protocol::Offer> draft_offer(const protocol::Submit& request, const Job& parent, const NodeSetup& setup);

// Gives it an id, from `next_id` on, and publishes it if a worker may run it. It waits for the store, and is safe to
// repeat after a failure.
Result<protocol::NodeRequest> submit_offer(protocol::Offer offer, const std::string& token, JobId& next_id,
                                           const Context& context, ClusterView& view);

} // namespace stint::node
