// What runs on another machine in the controller's place.
#pragma once

#include "node/venue.hpp"

namespace stint::node {

// Runs one trial of a flight, or its part on one of the other nodes.
Result<int> run_trial(protocol::Manifest manifest, const Venue& venue);

// `stint node`, for a node that shares a folder with the controller. `words` are NAME=VALUE, from the engine.
Result<int> run_node(const Words& words);

} // namespace stint::node
