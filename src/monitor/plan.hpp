#pragma once

#include "monitor/launch.hpp"
#include "monitor/settings.hpp"

namespace stint::monitor {

// One measured run, as one rank sees it.
struct Plan {
    Settings settings;
    Launch launch;
    std::string default_name; // the script's, the program's or the function's
    std::uint32_t depth = 0;  // of monitors around this one
    std::string data_out;     // as an absolute path
    std::string job_regions;  // the folder of the job that it runs in, if any
    bool is_in_copy = false;  // no other host sees data_out
};

// For a process with these variables.
Result<Plan> make_plan(Settings settings, std::string default_name, const Environment& environment);

} // namespace stint::monitor
