#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

namespace stint::meter {

struct Processor {
    std::string model_name;
    std::string vendor;
    std::uint32_t family = 0;
    std::uint32_t model = 0;
    std::uint32_t threads_per_core = 1;
    std::optional<double> megahertz;
};

// `text` is the start of /proc/cpuinfo.
Processor parse_processor(std::string_view text);
const Processor& this_processor();

Bytes installed_memory();

} // namespace stint::meter
