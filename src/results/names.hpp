#pragma once

#include "core/text.hpp"

namespace stint::results {

// A user's name for an app, a run or a region, made fit to name a file and an HDF5 group.
std::string safe_name(std::string_view name);

// `wanted`, or `wanted_N` with N one above the highest that is taken.
std::string unused_run_id(const std::string& wanted, const Words& taken);

} // namespace stint::results
