#include "page/page.hpp"

#include <algorithm>

namespace stint::report {

Trace HostUsage::power() const {
    Trace total;
    for (const auto* part : {&cpu_power, &memory_power, &gpu_power}) add_to(total, *part);
    return total;
}

double HostUsage::end() const {
    return std::max({cpu_power.end(), memory_power.end(), gpu_power.end(), cpu_load.end(), gpu_load.end(), memory.end(),
                     gpu_memory.end()});
}

} // namespace stint::report
