#pragma once

#include "agent/job_meter.hpp"
#include "agent/memory_guard.hpp"
#include "agent/outsiders.hpp"
#include "agent/steps.hpp"
#include "dialects/common/setting.hpp"

namespace stint::agent {

// Runs one job's processes: starts its script and steps, keeps its clock, and ends all of it.
class Supervisor {
public:
    using Recorder = std::function<void(const protocol::RunEntry&)>;

    // Works out how the job is to start, and changes no file.
    Supervisor(const protocol::Launch& launch, Recorder record, Steps::Recorder record_step, Steps::Listener tell);

    // Writes what the job needs. Fails only if that should be tried again later; other trouble is the job's own
    // failure.
    Result<> prepare();
    // Removes that again, in place of beginning.
    void withdraw();
    // Starts its script, if it has one.
    void begin();
    [[nodiscard]] const Environment& variables() const { return variables_; }
    // The id that the step will have, or none if it must wait. It must be started at once.
    Result<std::optional<PartId>> reserve_step(const protocol::StartStep& request);
    [[nodiscard]] std::vector<RunningStep*> find(PartId id);

    void direct(const protocol::Directive& directive);
    // `node` narrows it to one logical node's part of a step.
    void signal(const protocol::Signal& signal, std::optional<std::uint32_t> node = {});
    void stop(StopCause cause);
    void stop_step(PartId id, StopCause cause);
    // The owner of an interactive job is done with it.
    void relinquish(ExitStatus exit);
    protocol::Measurements measure();

    // Output is left in the pipes of the steps that `is_congested`, which holds their tasks up.
    void watch(os::Poller& poller, const std::function<bool(PartId)>& is_congested);
    // Reaps, and does what has come due. Gives the outcome once nothing of the job is left.
    std::optional<Outcome> advance();
    [[nodiscard]] std::optional<StopCause> stop_cause() const { return cause_; }

private:
    // Deadlines are in the job's own time, which stands still while it is suspended.
    [[nodiscard]] Duration clock() const;
    [[nodiscard]] std::optional<Duration> warning_time() const;
    void plan_script();
    void set_suspended(bool suspended);
    void begin_ending(Duration grace);
    void reap();
    void guard_memory();
    void note_kernel_kill();
    void advance_job();
    bool start_epilog();
    protocol::Measurements measure(const std::vector<os::Process>& all);

    void sample();
    Outcome conclude();

    const protocol::Launch* launch_;
    const dialects::Setting* setting_;
    Environment variables_;
    Recorder record_;
    Steps::Recorder record_step_;
    Steps::Listener tell_;
    std::optional<JobMeter> meter_;
    Outsiders outsiders_;
    std::optional<RunningStep> script_;
    Steps steps_;
    std::optional<MemoryGuard> guard_;

    os::Tick began_ = os::tick();
    Instant booted_ = os::clock_mark().booted; // by the clock as it stood when the job began
    std::optional<os::Tick> suspended_since_;
    std::optional<Seconds> time_limit_;
    std::optional<Warning> warning_;
    Duration next_sample_;
    Duration next_memory_look_;

    std::optional<ExitStatus> exit_; // of the script or the owner
    bool has_lost_process_ = false;  // to the kernel, for its memory
    std::optional<StopCause> cause_;
    std::optional<Duration> kill_at_;      // set once the job is ending
    std::optional<Duration> terminate_at_; // if it was first sent another signal
    std::optional<pid_t> epilog_;
    std::string note_;
};

} // namespace stint::agent
