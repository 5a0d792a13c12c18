// What an engine's service says of one of its jobs.
#pragma once

#include "core/job.hpp"

namespace stint {

// Missing is ours: the service does not know the job.
enum class Phase : std::uint8_t { Waiting, Running, Completed, Failed, Cancelled, Missing };
constexpr bool is_final(Phase phase) { return phase != Phase::Waiting && phase != Phase::Running; }

// A job, or some of the tasks or trials that it is made of.
struct ServiceJob {
    std::string name;
    std::string parent;
    std::string title;
    std::string compute;
    std::string user;
    std::string status; // the service's word
    Phase phase = Phase::Waiting;
    bool is_container = false; // a sweep or a pipeline, which has no node of its own
    std::uint32_t nodes = 1;
    std::optional<Instant> created;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::string remark; // why it waits, or why it failed
    // Where the service says so. Azure ML does not.
    TaskSet workers;            // of its parent
    std::uint32_t restarts = 0; // after losing a node
    std::optional<StopCause> cause;
    bool awaits_image = false; // that the service is building
};

} // namespace stint
