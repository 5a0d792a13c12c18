#pragma once

#include "node/station.hpp"

namespace stint::node {

// On each node of a job but the first: runs the parts of steps that the first sends, until it says stop.
Result<> run_satellite(Station& station);

} // namespace stint::node
