#include "dialects/pbs/setting.hpp"

#include <cstdlib>

namespace stint::pbs {

// No command makes such a job yet.
const dialects::Setting& setting() { std::abort(); }

} // namespace stint::pbs
