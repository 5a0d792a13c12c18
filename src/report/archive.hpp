// An app's HDF5 file, which holds all its runs.
#pragma once

#include "core/error.hpp"
#include "results/exports.hpp"

namespace stint::report {

// Adds `run` to FOLDER/APP.hdf5 and writes its export in `format` beside it. Gives the run as it was stored, with
// `_N` after its id if that was taken. A run whose run_key is already there is not added again.
//
// The file is replaced in one step, so a kill harms no earlier run. The caller holds the folder's lock.
Result<results::Node> store_run(const std::string& folder, const std::string& app, results::Node run,
                                results::Format format);

} // namespace stint::report
