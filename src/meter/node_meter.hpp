#pragma once

#include "os/fd.hpp"

namespace stint::meter {

// Becomes the one sampler of a node's jobs, and returns when nobody is connected any more.
// It is a process of its own because GPU libraries must not be forked, and because it must outlast any one job.
void run_node_meter(const os::Fd& listener);

} // namespace stint::meter
