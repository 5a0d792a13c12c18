#pragma once

#include "core/text.hpp"

namespace stint::results {

// A user's name for an app, a run or a region, made fit to name a file and an HDF5 group.
// The default length leaves room for an app's name and a run's in one file name.
std::string safe_name(std::string_view name, std::size_t most_bytes = 100);
// For names that are put together from safe ones, or come from a file. It leaves room for a suffix.
inline constexpr std::size_t longest_stem = 220;

// `wanted`, or `wanted_N` with N one above the highest that is taken.
std::string unused_run_id(const std::string& wanted, const Words& taken);

} // namespace stint::results
