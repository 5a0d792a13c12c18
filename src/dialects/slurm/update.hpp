#pragma once

#include "core/lifecycle.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::slurm {

struct JobUpdate {
    std::string jobs; // as given after JobId=
    event::Update changes;
    std::optional<bool> hold; // Priority=0 holds, and any other releases
};

// The KEY=VALUE words of `scontrol update`.
Result<JobUpdate> parse_update(std::span<const std::string> words, Instant now);

bool is_node_update(std::span<const std::string> words);
Result<protocol::DrainNodes> parse_node_update(std::span<const std::string> words);

} // namespace stint::slurm
