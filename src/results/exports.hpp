// The formats that need no library, so that a node without stint-report can write them too.
#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

namespace stint::results {

enum class Format : std::uint8_t { Text, Json, Hdf5, Csv, Bench };

// Refuses pickle, and says why.
Result<Format> parse_format(std::string_view name);

// perun's name for the file, in `folder`.
std::string export_path(std::string_view app, std::string_view run_id, Format format, const std::string& folder);

// Writes one run of `app` (for JSON, all of them) into `folder` under perun's name for it, whole or not at all,
// and gives the path. Not for HDF5.
Result<std::string> write_export(const Node& app, std::string_view run_id, Format format, const std::string& folder);

// One line, in the layout of the JSON export.
std::string to_json(const Node& node);

} // namespace stint::results
