#pragma once

#include "node/node_setup.hpp"

namespace stint::node {

// On each node of a job but the first: runs the parts of steps that the first sends, until it says stop.
Result<> run_other_node(NodeSetup& setup);

} // namespace stint::node
