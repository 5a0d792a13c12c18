// Result trees, into HDF5. Both functions change the file bit by bit, so it should be a draft.
#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

namespace stint::report {

// `shown_as` is the file's name in errors.
Result<> write_hdf5(const std::string& path, const std::string& shown_as, const results::Node& app);

// Adds the last run of `app`, and brings the app's own attributes and metrics up to date.
Result<> append_hdf5(const std::string& path, const std::string& shown_as, const results::Node& app);

} // namespace stint::report
