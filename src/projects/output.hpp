// Writes what jobs elsewhere print. A file is only ever added to at its end, so it can get no hole.
#pragma once

#include "projects/results.hpp"

namespace stint::projects {

struct OutputPiece {
    enum class Before : std::uint8_t {
        Keep,
        Empty,
        EmptyOnce, // for the first of a group's runs, since tasks share the file
    };
    std::string path;
    std::string bytes;
    Before before = Before::Keep;
    bool removes_file = false;
};

// Returns once they are on disk. `serial` names this set of pieces among the run's, so that it is written once however
// often it is tried. Those before `first_serial` will not be tried again.
struct OutputSerial {
    std::int64_t serial = 0;
    std::int64_t first_serial = 0;
};
Result<> write_output(FileStore& store, const Run& run, OutputSerial serial, const std::vector<OutputPiece>& pieces);

} // namespace stint::projects
