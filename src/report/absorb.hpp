// Takes runs out of their journals and into their HDF5 files.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::report {

// `stint-report absorb [--node] [--job-regions=FOLDER] DATA_OUT [PART...]`, which samplers and the controller run.
// It stores the run that has those parts, and then any that are abandoned. Warnings go to standard error.
Result<int> run_absorb(const Words& words);

// Stores the runs that killed samplers or rented nodes left in the folder. Gives what could not be stored, and why.
Words absorb_abandoned(const std::string& data_out);

} // namespace stint::report
