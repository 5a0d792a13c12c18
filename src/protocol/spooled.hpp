// The files in which the controller keeps jobs' environments, which their owner's commands may read.
#pragma once

#include "core/environment.hpp"
#include "protocol/home.hpp"

namespace stint::protocol {

inline std::string spool_folder(const Home& home) { return home.file("spool"); }
// `name` is a job's `inheritance`.
Result<Inheritance> read_spooled(const std::string& folder, const std::string& name);

} // namespace stint::protocol
