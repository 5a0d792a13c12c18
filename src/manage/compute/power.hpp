#pragma once

#include "manage/fleet.hpp"

namespace stint::manage {

// Asks for it and, unless --no-wait, checks that the instance gets there. Jobs are the caller's to look for.
Result<> switch_power(const Fleet& fleet, const Compute& instance, azure::PowerAction action,
                      const Arguments& arguments);

} // namespace stint::manage
