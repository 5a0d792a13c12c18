// What jobs on rented nodes can cost, and the limits on that. All is estimated from list prices.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

// `keep_warm` is the cluster's.
protocol::Rent quote(const Job& job, const Partition& partition, std::optional<Seconds> keep_warm);
Result<> check_max_cost(const protocol::Rent& rent, const ClusterConfig& settings);
// Counts the workers of this month, by UTC, and the most that the cluster's unfinished jobs and this one can add.
Result<> check_budget(const Job& job, JobTable& jobs, const Engines& engines, const ClusterConfig& settings,
                      Instant now);

} // namespace stint::controller
