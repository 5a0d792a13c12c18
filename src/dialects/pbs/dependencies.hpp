// The value of -W depend=.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::pbs {

// TYPE:ID[:ID...][,TYPE:ID...], all of which must hold. A job for which they cannot is deleted.
Result<Dependencies> parse_dependencies(std::string_view text);
// The terms that are still awaited, as far as PBS has words for them.
std::string dependencies_text(const Dependencies& dependencies, std::string_view server);

} // namespace stint::pbs
