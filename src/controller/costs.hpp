#pragma once

#include "controller/queries.hpp"

namespace stint::controller {

// Costs are not stored, so that a price file also applies to the jobs that came before it. If one cannot be read,
// the jobs of its cluster get none.
Result<> add_costs(std::span<protocol::Run> runs, const Queries::Sources& sources);

} // namespace stint::controller
