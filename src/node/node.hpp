// What `stint node` does on a rented node, where it stands in for the controller.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::node {

// `words` are NAME=VALUE: where the engine has mounted the desk, the news and the shares, and the trial.
// Gives the status that the engine should see.
Result<int> run_node(const Words& words);

} // namespace stint::node
