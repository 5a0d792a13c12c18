// A job elsewhere can submit jobs like itself, and reach nothing more of the user's machine than it has.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::offers {

// Gives the child its parent's cluster, identity, folder and mounts, and its software unless it names its own.
// Refuses one that asks for more; `child` is then left so that it can write nothing.
Result<> confine(Job& child, const Job& parent);

} // namespace stint::offers
