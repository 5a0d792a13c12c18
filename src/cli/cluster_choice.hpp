#pragma once

#include "core/text.hpp"
#include "protocol/home.hpp"

namespace stint::cli {

// The state folder, once it is sure that this shell means the local cluster. The first of these decides:
// `named` (from -M), STINT_CLUSTER, and the three variables of an Azure workspace. A job meant for
// another cluster never falls back to this machine.
Result<protocol::Home> home_for_cluster(const Words& named);

} // namespace stint::cli
