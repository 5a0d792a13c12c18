// The Python package travels inside the program, so that it is wherever `stint` is.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"

#include <span>

namespace stint::protocol {

struct PackedFile {
    std::string_view path;
    std::string_view text;
};

// The build makes this from python/.
std::span<const PackedFile> python_files();

// Writes what is missing or has changed.
Result<> unpack_python_package(const std::string& folder);
// After whatever the user has on PYTHONPATH.
void add_python_path(Environment& environment, const std::string& folder);

} // namespace stint::protocol
