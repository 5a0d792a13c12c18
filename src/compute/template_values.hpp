#pragma once

#include "compute/saved_json.hpp"

namespace stint::compute {

// Works out the "[...]" expressions of an ARM template, as far as they only look values up and join them:
// parameters, variables, concat, format and json.
class TemplateValues {
public:
    // `given` is the `parameters` of a parameter file, or null.
    TemplateValues(const Json& whole, const Json& given) : whole_(&whole), given_(&given) {}

    // Also those deep inside the value.
    Result<Json> resolve(const Json& value);

private:
    Result<Json> evaluate(std::string_view& rest);
    Result<Json> call(const std::string& function, const std::vector<Json>& arguments);

    const Json* whole_;
    const Json* given_;
    unsigned steps_ = 0;
};

} // namespace stint::compute
