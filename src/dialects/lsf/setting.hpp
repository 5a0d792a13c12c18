// What a job written for LSF finds around it.
#pragma once

#include "dialects/common/setting.hpp"

namespace stint::lsf {

const dialects::Setting& setting();

} // namespace stint::lsf
