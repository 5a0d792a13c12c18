// From journals to result files. Where stint-report is, it does the work; elsewhere only HDF5 is left out.
#pragma once

#include "monitor/plan.hpp"

namespace stint::monitor {

struct Publication {
    Words warnings;
    std::string node; // the run as JSON, if that was asked for
};

// Stores the run that has these parts, and any that killed samplers left in the folder.
Result<Publication> publish(const Plan& plan, const Words& parts, bool wants_node);

} // namespace stint::monitor
