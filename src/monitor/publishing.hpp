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
// For one host's part of a run whose other parts it cannot see. The files are made where they all meet.
Result<Publication> leave_for_home(const Plan& plan, const std::string& part, bool wants_node);

} // namespace stint::monitor
