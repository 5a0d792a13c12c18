// What a job written for PBS finds around it.
#pragma once

#include "dialects/common/setting.hpp"

namespace stint::pbs {

const dialects::Setting& setting();

} // namespace stint::pbs
