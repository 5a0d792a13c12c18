// What runs on another machine in the controller's place.
#pragma once

#include "node/context.hpp"

namespace stint::node {

// Runs the allocation's worker, or stands by on one of its other nodes. `command` starts this program as a node.
Result<int> run_worker(const Context& context, Words command, bool shares_node);

using WorkDirMaker = std::function<Result<std::unique_ptr<WorkDir>>(Context&)>;
// Runs one share, or its part on one of the other nodes.
Result<int> run_assignment(Context& context, const WorkDirMaker& make_work_dir);

// `stint node`, for a node that shares a folder with the controller. `words` are NAME=VALUE, from the engine.
Result<int> run_node(const Words& words);

} // namespace stint::node
