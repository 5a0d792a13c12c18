#pragma once

#include "core/error.hpp"
#include "results/tree.hpp"

namespace stint::report {

// The tree in a JSON export, whose top is at `level`. An error says only what is wrong, and not with which file.
Result<results::Node> parse_json(std::string_view text, results::Level level = results::Level::App);

} // namespace stint::report
