#pragma once

#include "node/station.hpp"

namespace stint::node {

// Runs a trial's members, obeys the controller's orders and sends it news. Needs no controller to finish.
// Gives the status that the engine should see.
Result<int> run_steward(Station& station);

} // namespace stint::node
