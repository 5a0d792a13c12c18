// Where a job's output goes.
#pragma once

#include "core/job.hpp"

namespace stint::pbs {

// What -o or -e names, as it is kept: absolute, and with a slash at its end if it is a folder.
// Torque fills in the `variables` that it names.
std::string stream_pattern(std::string_view given, std::string_view directory, const Environment& variables,
                           Dialect flavour);

// For a whole array, ^array_index^ stands for the index.
std::string stream_path(const Job& job, const std::string Streams::* stream);

// With the index of a subjob in place of each ^array_index^.
std::string with_index(std::string text, const Job& job);

} // namespace stint::pbs
