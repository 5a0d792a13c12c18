// Azure ML's answers, as far as we use them.
#pragma once

#include "azure/sizes.hpp"
#include "core/cloud.hpp"
#include "core/cluster.hpp"
#include "core/service_job.hpp"

#include <nlohmann/json_fwd.hpp>

namespace stint::azure {

using Json = nlohmann::json;

using Run = ServiceJob;
using stint::is_final;
using stint::Phase;

// Azure's words come in any case. `words` are separated by spaces.
bool is_among(std::string_view word, std::string_view words);
Phase phase_of(std::string_view status, bool has_started);

// Azure chooses the nodes, so they are only numbered.
void add_nodes(Partition& partition, std::uint32_t count, Node::Power power, bool busy);

// From run history.
Run parse_run(const Json& record);
// From ARM, which has no dependable times.
Run parse_job(const Json& record);

// Absent for a compute that cannot run command jobs. `sizes` is the answer of vmSizes, or null.
std::optional<Partition> parse_compute(const Json& record, const Json& sizes);
Datastore parse_datastore(const Json& record);

} // namespace stint::azure
