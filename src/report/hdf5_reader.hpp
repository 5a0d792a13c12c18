// Result trees, from HDF5. An error says only what is wrong, and not with which file.
#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

namespace stint::report {

Result<results::Node> read_hdf5(const std::string& path);

// One run is whole: the one named, or else the latest. The others have only an id and a date.
Result<results::Node> read_hdf5_run(const std::string& path, const std::optional<std::string>& run_id);

enum class Outline : std::uint8_t { Bare, WithMetrics };
// What appending needs: each run's date, key and energy source, and its rounds' ids and perhaps their metrics.
Result<results::Node> read_hdf5_outline(const std::string& path, Outline outline);

} // namespace stint::report
