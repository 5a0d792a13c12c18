#pragma once

#include "core/job.hpp"
#include "os/host.hpp"

namespace stint::dialects {

// Our own user, unless the job is a colleague's.
inline std::string owner_name(const Job& job) {
    return job.is_foreign() ? job.spec.cloud.foreign_user : os::current_user().name;
}

} // namespace stint::dialects
