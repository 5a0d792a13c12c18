// The variables that steer a meter.
#pragma once

#include "core/energy.hpp"
#include "core/environment.hpp"

namespace stint::meter {

inline constexpr const char* sysfs_variable = "STINT_SYSFS_ROOT";
// How many monitors a process runs under.
inline constexpr const char* depth_variable = "STINT_MONITOR";
inline constexpr const char* regions_variable = "STINT_REGIONS";
inline constexpr const char* region_limit_variable = "STINT_REGION_CALLS";
inline constexpr const char* rank_variable = "STINT_REGION_RANK";

std::string sysfs_root(const Environment& environment);

// A value that is no sensible number is ignored.
EstimateInputs estimate_inputs(const Environment& environment);
// Leaves those that are set already.
void add_estimate_variables(Environment& environment, const EstimateInputs& inputs);

// Those that decide what a node's meter reads.
Environment meter_variables(const Environment& environment);
// In a job of several nodes: a folder of which each has its own copy. The copies meet only at home.
inline constexpr const char* copied_folder_variable = "STINT_COPIED_FOLDER";

} // namespace stint::meter
