#include "dialects/lsf/setting.hpp"

#include <cstdlib>

namespace stint::lsf {

// No command makes such a job yet.
const dialects::Setting& setting() { std::abort(); }

} // namespace stint::lsf
