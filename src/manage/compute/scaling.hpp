#pragma once

#include "manage/fleet.hpp"

namespace stint::manage {

// 0-4 nodes, each kept for 2m when idle
std::string scale_text(const compute::Scale& scale);
// Changes a cluster's scale and, unless --no-wait, checks that Azure has taken it.
Result<> set_scale(const Fleet& fleet, const std::string& name, const compute::Scale& scale,
                   const Arguments& arguments);

// With the changes that the options ask for.
Result<compute::Scale> scaled(compute::Scale scale, const Arguments& arguments);

} // namespace stint::manage
