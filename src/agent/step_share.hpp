#pragma once

#include "agent/running_step.hpp"

namespace stint::agent {

// What a step gets of its job's resources, beside the steps that hold `taken`. Absent if it must wait
// for one of them, and an error if it could not run even alone.
Result<std::optional<Share>> share_for(const Job& job, const protocol::StartStep& request, const Share& taken);

} // namespace stint::agent
