// Azure ML's answers, as far as we use them.
#pragma once

#include "core/cloud.hpp"
#include "core/cluster.hpp"

#include <nlohmann/json_fwd.hpp>

namespace stint::azure {

using Json = nlohmann::json;

// Missing is ours: Azure does not know the job.
enum class Phase : std::uint8_t { Waiting, Running, Completed, Failed, Cancelled, Missing };
constexpr bool is_final(Phase phase) { return phase >= Phase::Completed; }

// A job, or a trial of a sweep.
struct Run {
    std::string name;
    std::string parent;
    std::string title;
    std::string compute;
    std::string user;
    std::string status; // Azure's word
    Phase phase = Phase::Waiting;
    bool is_container = false; // a sweep or a pipeline, which has no node of its own
    std::uint32_t nodes = 1;
    std::optional<Instant> created;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::string remark; // why it waits, or why it failed
};

// Azure's words come in any case. `words` are separated by spaces.
bool is_among(std::string_view word, std::string_view words);
// `sizes` is the answer of vmSizes, or null.
MachineKind kind_of(const std::string& size, bool is_spot, const Json& sizes);

// From run history.
Run parse_run(const Json& record);
// From ARM, which has no dependable times.
Run parse_job(const Json& record);

// Absent for a compute that cannot run command jobs. `sizes` is the answer of vmSizes, or null.
std::optional<Partition> parse_compute(const Json& record, const Json& sizes);
Datastore parse_datastore(const Json& record);

} // namespace stint::azure
