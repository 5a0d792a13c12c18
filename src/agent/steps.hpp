#pragma once

#include "agent/job_meter.hpp"
#include "agent/running_step.hpp"
#include "agent/step_layout.hpp"

#include <list>

namespace stint::agent {

// A step on one node, or on all that this agent plays. Nodes go by their place among those.
struct PartId {
    StepId step{};
    std::optional<std::uint32_t> node;

    [[nodiscard]] bool covers(const PartId& part) const { return step == part.step && (!node || node == part.node); }
};

// A job's steps, but for its script: which may start, and when each must end. Times are the job's own, which stand
// still while it is suspended.
class Steps {
public:
    using Recorder = std::function<void(std::uint32_t node, const Step&)>;
    using Listener = std::function<void(PartId, const protocol::FromAgent&)>;

    Steps(const protocol::Launch& launch, std::optional<JobMeter>& meter, Recorder record, Listener tell);

    // None if it must wait. It has yet to be started.
    Result<std::optional<PartId>> reserve(const protocol::StartStep& request, Duration now);
    [[nodiscard]] std::vector<RunningStep*> find(PartId id);
    [[nodiscard]] std::vector<RunningStep*> all();
    void stop(PartId id, StopCause cause, Duration now);

    // Output is left in the pipes of those that `is_congested`, which holds their tasks up.
    void watch(os::Poller& poller, const std::function<bool(PartId)>& is_congested);
    [[nodiscard]] std::optional<Duration> next_deadline() const;
    // Does what has come due, and records those that have ended.
    void advance(Duration now, bool is_job_ending);
    // Adds each step as a whole.
    void measure(const std::vector<os::Process>& processes, protocol::Measurements& measurements);
    [[nodiscard]] ExitStatus worst() const { return worst_; }

private:
    struct Part {
        PartId id;
        StepId meter_id{};
        std::unique_ptr<RunningStep> step;
        std::optional<Duration> limit_at;
        std::optional<Duration> warn_at;
        std::optional<Duration> kill_at;
    };

    [[nodiscard]] std::uint32_t node_of(const protocol::StartStep& request) const;
    void advance_part(Part& part, Duration now, bool is_job_ending);
    static void terminate(Part& part, Duration kill_at);

    const protocol::Launch* launch_;
    std::vector<protocol::Launch> logical_; // as each logical node would have it
    std::optional<JobMeter>* meter_;
    Recorder record_;
    Listener tell_;
    std::list<Part> parts_;
    StepNumbers numbers_;
    std::int32_t next_meter_id_ = 0;
    ExitStatus worst_;
};

} // namespace stint::agent
