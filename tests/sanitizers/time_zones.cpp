// libstdc++ works out a zone's rules on first use, under a lock of atomics that TSan cannot see, since that library
// is not instrumented. These wrappers repeat the lock as one that it can.
#include <chrono>
#include <mutex>

namespace stint::sanitizers {

using std::chrono::local_info, std::chrono::local_seconds, std::chrono::sys_info, std::chrono::sys_seconds;
using std::chrono::time_zone;

sys_info real_sys_info(const time_zone* zone, sys_seconds time) asm("__real_" SYS_INFO);
sys_info locked_sys_info(const time_zone* zone, sys_seconds time) asm("__wrap_" SYS_INFO);
local_info real_local_info(const time_zone* zone, local_seconds time) asm("__real_" LOCAL_INFO);
local_info locked_local_info(const time_zone* zone, local_seconds time) asm("__wrap_" LOCAL_INFO);

namespace {
std::mutex rules;
}

sys_info locked_sys_info(const time_zone* zone, sys_seconds time) {
    const std::scoped_lock lock(rules);
    return real_sys_info(zone, time);
}

local_info locked_local_info(const time_zone* zone, local_seconds time) {
    const std::scoped_lock lock(rules);
    return real_local_info(zone, time);
}

} // namespace stint::sanitizers
