// The one description of a job, which every dialect parses into and every engine runs.
// These structs are stored field by field (protocol/codec.hpp): new fields and values go last.
#pragma once

#include "core/cloud.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace stint {

struct MemoryRequest {
    enum class Per : std::uint8_t { Node, Cpu, Gpu };
    Mebibytes amount; // zero asks for all that the node has
    Per per = Per::Node;
};

struct Resources {
    std::uint32_t nodes = 1;
    std::optional<std::uint32_t> tasks;
    std::optional<std::uint32_t> tasks_per_node;
    std::optional<std::uint32_t> cpus_per_task;
    std::uint32_t least_cpus = 1;
    std::optional<MemoryRequest> memory;
    std::uint32_t gpus = 0;
    std::optional<Words> visible_gpus; // the only GPUs that the submitting shell may use
    bool exclusive = false;
    bool overcommit = false;
    bool exact_nodes = false;        // otherwise there are as many as the tasks need
    bool gpus_in_all = false;        // otherwise `gpus` is for each node
    bool has_default_cpus = false;   // its dialect has filled them in
    bool has_default_memory = false; // its partition has

    // Unless it names some.
    void default_to(Mebibytes memory_per_cpu);
    [[nodiscard]] bool states_size() const;
    [[nodiscard]] std::uint32_t task_count() const;
    [[nodiscard]] std::uint32_t cpu_count() const;
    // The memory that goes with `cpus` CPUs; zero when none, or all, was asked for.
    [[nodiscard]] Mebibytes memory_for(std::uint32_t cpus) const;
    // What the fullest node must give.
    [[nodiscard]] Resources on_each_node() const;
};

// Earlier nodes take what is left over.
std::vector<std::uint32_t> spread_evenly(std::uint32_t tasks, std::uint32_t nodes);

struct Comparison {
    enum class Is : std::uint8_t { Equal, Unequal, Less, AtMost, Greater, AtLeast };
    Is is = Is::Equal;
    std::int64_t number = 0;

    [[nodiscard]] bool holds_for(std::int64_t value) const;
};

struct Dependency {
    enum class Kind : std::uint8_t {
        Started,
        Ended,
        Succeeded,
        Failed,
        SameTaskSucceeded,
        Singleton,
        Promised, // keeps the place of a term that a later job will add, by `reversed`
        Rival,    // of jobs that are rivals one runs, and the others are cancelled once it has ended
        // Only with `count`.
        Pending,
        Running,
        Held,
    };
    enum class Verdict : std::uint8_t { Waiting, Met, Impossible };
    Kind kind = Kind::Ended;
    JobId job{};
    std::optional<TaskIndex> task;
    Seconds delay{}; // after the start, for Started
    bool whole_array = false;
    Verdict verdict = Verdict::Waiting;
    std::optional<Instant> due;          // when the delay ends, once that is known
    std::optional<Comparison> exit_code; // for Failed, as a shell reports it
    std::optional<Comparison> count;     // of the array's tasks that are as `kind` says; otherwise all must be
    bool paired = false;                 // each task of ours waits for its counterpart, whatever the kind
    bool needs_start = false;            // a job that ends without having started makes it impossible
    bool reversed = false;               // it is `job` that is to wait for this one

    [[nodiscard]] bool pairs_tasks() const { return paired || kind == Kind::SameTaskSucceeded; }
};

struct Dependencies {
    enum class Operation : std::uint8_t { NextTerm, And, Or, Not };
    std::vector<Dependency> terms;
    bool any = false; // one term suffices
    bool cancel_if_impossible = false;
    std::vector<Operation> formula; // in postfix order; if there is one, it takes the place of `any`

    [[nodiscard]] Dependency::Verdict verdict() const;
};

// A signal sent some time before the time limit.
struct Warning {
    std::int32_t signal = 0;
    Seconds lead{};
    bool to_script = false; // instead of the steps
};

// File name patterns, in the words of the job's dialect. Empty means its default.
struct Streams {
    std::string input;
    std::string output;
    std::string error;
    bool append = false;
    bool are_paths = false; // nothing is left to fill in
};

// A process, told apart from a later one with the same number by the time of its birth.
struct ProcessId {
    std::int32_t pid = 0;
    std::uint64_t birth = 0;
};

enum class Requeue : std::uint8_t { OnRequest, Never, AlsoAfterNodeFailure };

enum class Dialect : std::uint8_t { Slurm, Pbs, Torque, Lsf };

// Whose commands are on a job's PATH.
enum class Commands : std::uint8_t { All, Slurm, Pbs, Lsf };

// A job for another site, which runs on this machine as well as it can.
struct Rehearsal {
    Words changes; // for its error file
};
inline constexpr const char* rehearse_variable = "STINT_REHEARSE";
inline constexpr std::string_view rehearsal_lead = "stint: rehearsal: ";

struct JobSpec {
    std::string name;
    std::string cluster;
    std::string partition;
    std::string account;
    std::string qos;
    std::string comment;
    std::string wckey;
    std::string constraint;
    std::string reservation;
    std::string licenses;
    std::string mail_user;
    std::string mail_events;
    std::string required_nodes;
    std::string excluded_nodes;
    Resources resources;
    std::optional<Seconds> time_limit;
    std::optional<Instant> begin;
    std::optional<Instant> deadline;
    std::int32_t nice = 0;
    Requeue requeue = Requeue::OnRequest;
    Dependencies dependencies;
    std::optional<Warning> warning;
    std::string command; // as shown; what runs is the copy taken at submission
    Words arguments;
    std::string work_dir;
    Streams streams;
    std::string submit_dir;
    std::string submit_host;
    std::string submit_line;
    // Of an interactive job, which has no script and ends with this process (0: with none).
    std::optional<ProcessId> owner;
    std::string partition_alias; // as the job named it, if that differs
    CloudSpec cloud;
    Dialect dialect = Dialect::Slurm;
    Environment attributes; // what only its dialect reads, in that dialect's words
    std::optional<Rehearsal> rehearsal;
    Commands commands = Commands::All;

    [[nodiscard]] bool is_batch() const { return !owner; }
    [[nodiscard]] const BackendTraits& backend() const {
        return cloud.workspace.empty() ? this_machine : traits_of(cloud.service);
    }
    // Does its node see the submitter's own file at that path?
    [[nodiscard]] bool shares(std::string_view path) const;
    // The working directory, if a node works in a copy of it. Otherwise empty.
    [[nodiscard]] std::string copied_folder() const;
};

} // namespace stint
