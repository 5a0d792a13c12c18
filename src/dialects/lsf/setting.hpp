// What a job written for LSF finds around it.
#pragma once

#include "dialects/common/setting.hpp"

namespace stint::lsf {

// blaunch sets it to the number of a step's first task, and each task gets its own.
inline constexpr const char* task_variable = "LSF_PM_TASKID";

const dialects::Setting& setting();

} // namespace stint::lsf
