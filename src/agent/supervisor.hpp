#pragma once

#include "agent/job_meter.hpp"
#include "agent/outsiders.hpp"
#include "agent/running_step.hpp"
#include "dialects/common/setting.hpp"

#include <list>

namespace stint::agent {

// Runs one job's processes: starts its script and steps, keeps its clock, and ends all of it.
class Supervisor {
public:
    using Recorder = std::function<void(const protocol::RunEntry&)>;
    using Listener = std::function<void(StepId, const protocol::FromAgent&)>;

    // Works out how the job is to start, and changes no file.
    Supervisor(const protocol::Launch& launch, MeterLine& spare_line, Recorder record, Listener tell);

    // Writes what the job needs. Fails only if that should be tried again later; other trouble is the job's own
    // failure.
    Result<> prepare();
    // Removes that again, in place of beginning.
    void withdraw();
    // Starts its script, if it has one.
    void begin();
    [[nodiscard]] const Environment& variables() const { return variables_; }
    // The id that the step will have, or none if it must wait. `begin_step` must follow at once.
    Result<std::optional<StepId>> reserve_step(const protocol::StartStep& request);
    void begin_step(StepId id);
    [[nodiscard]] RunningStep* find(StepId id);

    void direct(const protocol::Directive& directive);
    void signal(const protocol::Signal& signal);
    void stop(StopCause cause);
    void stop_step(StepId id, StopCause cause);
    // The owner of an interactive job is done with it.
    void relinquish(ExitStatus exit);
    protocol::Measurements measure();

    // Output is left in the pipes of the steps that `is_congested`, which holds their tasks up.
    void watch(os::Poller& poller, const std::function<bool(StepId)>& is_congested);
    // Reaps, and does what has come due. Gives the outcome once nothing of the job is left.
    std::optional<Outcome> advance();
    [[nodiscard]] std::optional<StopCause> stop_cause() const { return cause_; }

private:
    // Deadlines are in the job's own time, which stands still while it is suspended.
    struct Timed {
        RunningStep step;
        std::optional<Duration> limit_at;
        std::optional<Duration> warn_at;
        std::optional<Duration> kill_at;
    };

    [[nodiscard]] Duration clock() const;
    [[nodiscard]] std::optional<Duration> warning_time() const;
    void plan_script();
    void set_suspended(bool suspended);
    void begin_ending(Duration grace);
    void reap();
    void advance_step(Timed& timed);
    void advance_job();
    bool start_epilog();
    protocol::Measurements measure(const std::vector<os::Process>& all);
    [[nodiscard]] Duration reaped_cpu_time() const;
    void sample();
    Outcome conclude();

    const protocol::Launch* launch_;
    const dialects::Setting* setting_;
    Environment variables_;
    Recorder record_;
    Listener tell_;
    std::optional<JobMeter> meter_;
    Outsiders outsiders_;
    std::optional<RunningStep> script_;
    std::list<Timed> steps_;
    std::int32_t next_step_ = 0;

    Duration earlier_jobs_cpu_time_ = os::children_cpu_time();
    os::Tick began_ = os::tick();
    std::optional<os::Tick> suspended_since_;
    std::optional<Seconds> time_limit_;
    std::optional<Warning> warning_;
    Duration next_sample_;

    std::optional<ExitStatus> exit_; // of the script or the owner
    ExitStatus worst_step_;
    std::optional<StopCause> cause_;
    std::optional<Duration> kill_at_;      // set once the job is ending
    std::optional<Duration> terminate_at_; // if it was first sent another signal
    std::optional<pid_t> epilog_;
    std::string note_;
};

} // namespace stint::agent
