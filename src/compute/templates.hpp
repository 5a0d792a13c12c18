// Schedules in ARM templates and parameter files.
#pragma once

#include "compute/record.hpp"

namespace stint::compute {

// `document` is a template, a parameter file or any piece of one; `parameters` is a parameter file for it, or null.
// Where it describes instances that differ, `instance` picks one. The idle time is absent unless it has one.
Result<Plan> import_plan(const Json& document, const Json& parameters, const std::string& instance, Moment now);

// {"schedules": {"value": ...}}, to go among a file's parameters.
Json parameter_block(const Plan& plan);
Json parameter_file(const Plan& plan);
// It makes an instance like this one, and takes the parameter above.
Json deployment_template(const Compute& instance, const std::string& workspace);

} // namespace stint::compute
