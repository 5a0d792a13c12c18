// What is said to and by the agent of one run of a job. An agent can outlive an upgrade, so these
// only grow at their ends.
#pragma once

#include "os/terminal.hpp"
#include "protocol/controller_messages.hpp"

#include <numeric>

namespace stint::protocol {

// In every process of a job: where its agent listens.
inline constexpr const char* agent_variable = "STINT_AGENT";

// In a job that has several nodes: where srun asks instead.
inline constexpr const char* conductor_variable = "STINT_CONDUCTOR";

// The first message to a new agent, which gets ready but changes nothing until the second, Begin.
struct Launch {
    Job job;
    std::string script;
    std::string script_path;
    Inheritance inheritance;
    std::string prolog; // the text of each, or empty
    std::string epilog;
    Seconds kill_wait{};
    bool bind_cpus = false;
    bool hide_other_gpus = false;
    std::string socket;
    std::string command_folder;  // holds sbatch, srun and the rest
    std::string python_folder;   // holds the Python package
    std::string meter;           // where the node's meter listens; empty if there is none
    std::string regions_folder;  // where the job's processes record their regions
    bool has_whole_node = false; // it is rented for this job alone
    bool awaits_meter = false;   // since the meter, or a GPU's driver, may still be starting
    Environment stand_ins;       // the files that take the place of the job's own streams, by the paths of those
};

// The run's start is in the ledger.
struct Begin {};

// All that the controller wants of a run, so that sending it again is harmless.
struct Directive {
    std::optional<Seconds> time_limit;
    bool suspended = false;
    std::optional<StopCause> stop;

    static Directive of(const Job& job) { return {job.spec.time_limit, job.state == State::Suspended, job.stop}; }
    // For a node's own copy of the job. A stop is never taken back.
    void apply_to(Job& job) const {
        job.spec.time_limit = time_limit;
        job.stop = job.stop ? job.stop : stop;
        job.state = job.stop ? State::Completing : suspended ? State::Suspended : State::Running;
    }
    bool operator==(const Directive&) const = default;
};

// One node's part of a step that has several.
struct StepPart {
    StepId id{};
    Words hosts;
    std::vector<std::uint32_t> tasks; // on each of them
    std::uint32_t index = 0;          // of this one
    Words emptied;                    // the patterns of the files that all share, which are ready to append to

    [[nodiscard]] std::uint32_t first_task() const { return std::reduce(tasks.begin(), tasks.begin() + index); }
    [[nodiscard]] std::uint32_t all_tasks() const { return std::reduce(tasks.begin(), tasks.end()); }
};

struct StartStep {
    std::string name;
    std::vector<Words> commands; // one for all tasks, or one for each
    Resources resources;
    bool exact = false;     // takes only the CPUs that its tasks need
    bool overlap = false;   // shares CPUs with other steps
    bool immediate = false; // refused instead of queued
    bool kill_on_bad_exit = false;
    bool keep_task_count = false; // the tasks see the job's count, not the step's
    std::optional<Seconds> time_limit;
    std::optional<Seconds> wait_after_first_exit;
    std::optional<Warning> warning;
    Streams streams; // files that the tasks open themselves; the others are relayed
    std::optional<std::uint32_t> input_task;
    std::optional<os::WindowSize> terminal;
    std::string work_dir;
    Inheritance inheritance;
    std::string task_prolog;
    std::uint32_t gpus_per_task = 0;
    bool label_files = false; // each line in the files begins with its task's number
    std::string required_nodes;
    std::string excluded_nodes;
    std::optional<std::uint32_t> first_node;
    std::optional<StepPart> part;
};

// Joins a running step, to follow its output and feed its input.
struct Attach {
    StepId step{};
};
// Empty at the end of the input.
struct Input {
    std::string bytes;
};
struct Resize {
    os::WindowSize size;
};
struct StopStep {};
struct Measure {};
// The sender is the owner of an interactive job, which ends when it hangs up.
struct Claim {};
struct Relinquish {
    ExitStatus exit;
};
// A controller started from inside a job would end with that job, so commands there ask for one.
struct WakeController {};

using ToAgent = std::variant<Launch, Directive, Signal, StartStep, Attach, Input, Resize, StopStep, Measure, Claim,
                             Relinquish, WakeController, Begin>;

struct Done {};
// There is more in the run's journal.
struct Progress {};
struct StepQueued {};
struct StepStarted {
    Step step;
    std::string node;

    Words task_nodes; // if there are several
};
struct Output {
    std::uint32_t task = 0;
    bool is_error = false;
    std::string bytes;
};
struct InputWanted {};
struct TaskEnded {
    std::uint32_t task = 0;
    ExitStatus exit;
};
struct StepEnded {};
struct Measurements {
    std::vector<Step> steps;
    std::vector<std::vector<std::int32_t>> pids; // by step
};
struct Granted {
    Environment variables;
};
struct Revoked {
    StopCause cause{};
};

using FromAgent = std::variant<Error, Done, Progress, StepQueued, StepStarted, Output, InputWanted, TaskEnded,
                               StepEnded, Measurements, Granted, Revoked>;

// A run's journal: RunBegan, then each step as it starts and ends and now and then the Profile, then the Outcome.
struct RunBegan {};
using RunEntry = std::variant<RunBegan, Step, Outcome, Profile>;

} // namespace stint::protocol
