// What is said to and by the agent of one run of a job. An agent can outlive an upgrade, so these
// only grow at their ends.
#pragma once

#include "core/energy.hpp"
#include "core/error.hpp"
#include "core/job.hpp"
#include "os/terminal.hpp"

#include <numeric>

namespace stint::protocol {

// In every process of a job: where its agent listens.
inline constexpr const char* agent_variable = "STINT_AGENT";

// In a job that has several nodes: where srun asks instead.
inline constexpr const char* router_variable = "STINT_STEP_ROUTER";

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
    std::vector<Placement> logical_nodes; // if it has several, which are all this machine and have this one agent
    std::string memory_folder;            // where the node's jobs show their use of memory; empty if none is watched
    Mebibytes node_memory;
    bool enforces_memory = false;
};

struct Signal {
    enum class Target : std::uint8_t { Steps, Script, Everything };
    std::int32_t number = 0;
    Target target = Target::Steps;
    std::optional<StepId> step;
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

// One program of `srun A : B`.
struct Application {
    std::uint32_t tasks = 1;
    std::optional<std::uint32_t> cpus_per_task;
};

struct CpuBinding {
    enum class Unit : std::uint8_t { Step, Job, Thread, Core, Socket, NumaNode };
    Unit unit = Unit::Step;
    // If any: the units of each of a node's tasks in turn. Otherwise tasks take the step's CPUs in blocks.
    std::vector<std::vector<std::uint32_t>> chosen;
    bool is_verbose = false;
    std::string text; // as it was given
};

// Whether ranks are told how to find each other.
enum class MpiOffer : std::uint8_t { None, ByDefault, OnRequest };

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
    std::optional<Seconds> wait_after_first_exit; // for srun, which alone hears of all the tasks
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
    MpiOffer mpi = MpiOffer::None;
    std::string world;                     // a name for its ranks, which other users cannot guess
    std::vector<Application> applications; // if there are several
    std::string task_epilog;
    CpuBinding binding;
    bool is_recorded = true;  // otherwise it takes no number, and is in no account
    std::string private_text; // for the command to read at `private_descriptor`, out of sight of ps
    Words named_variables;    // by --export
};
inline constexpr int private_descriptor = 7;

// Steps that are not recorded are numbered from here.
inline constexpr std::int32_t first_unrecorded_step = 1 << 30;

// One node's bytes for an exchange among a step's nodes, which is how MPI's ranks learn each other's addresses.
struct Gather {
    std::string key;
    std::string bytes;
    std::vector<std::uint32_t> parts; // that take part; empty for all
};
// The bytes of them all, one after another.
struct Gathered {
    std::string key;
    std::string bytes;
};
// An MPI program has failed, so all its tasks are ended. `exit` is the step's, however they then end.
struct Abort {
    ExitStatus exit;
    std::string reason;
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
                             Relinquish, WakeController, Begin, Gathered, Abort>;

struct Done {};
// There is more in the run's journal.
struct Progress {};
struct StepQueued {
    bool is_dropped = false; // too many wait already, so it is to be asked for again
};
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
struct InputWanted {
    bool has_reader = true; // only one node's part of a step speaks without one
};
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
                               StepEnded, Measurements, Granted, Revoked, Gather, Abort>;

// A run's journal: RunBegan, then each step as it starts and ends and now and then the Profile, then the Outcome.
struct RunBegan {};
using RunEntry = std::variant<RunBegan, Step, Outcome, Profile>;

} // namespace stint::protocol
