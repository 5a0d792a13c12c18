// The one record of a job, which every dialect formats.
// These structs are stored field by field (protocol/codec.hpp): new fields and values go last.
#pragma once

#include "core/energy.hpp"
#include "core/job_spec.hpp"
#include "core/task_set.hpp"

namespace stint {

enum class State : std::uint8_t {
    Pending,
    Running,
    Suspended,
    Completing,
    Completed,
    Cancelled,
    Failed,
    TimedOut,
    NodeFailed,
    MissedDeadline,
    Requeued, // only ever an earlier run of a job
    Preempted,
    OutOfMemory,
};

constexpr bool is_active(State state) {
    return state == State::Running || state == State::Suspended || state == State::Completing;
}
constexpr bool is_finished(State state) { return state != State::Pending && !is_active(state); }

// Why a job waits.
enum class Reason : std::uint8_t {
    None,
    HeldByUser,
    HeldByAdmin,
    HeldAfterRequeue,
    BeginTime,
    Dependency,
    DependencyImpossible,
    ArrayThrottle,
    Resources,
    Priority,
    DoesNotFit,
    NeedsLogin,
    EngineUnreachable,
    CannotDeliver, // of a job that is completing
    OverBudget,
    BuildingImage,
    NodeDrained,
};

// Why a run is ended early.
enum class StopCause : std::uint8_t { Cancelled, TimeLimit, Requeue, NodeFailure, Preempted, OutOfMemory };

struct ExitStatus {
    std::int32_t code = 0;
    std::int32_t signal = 0;

    [[nodiscard]] bool ok() const { return code == 0 && signal == 0; }
    // As a shell reports it.
    [[nodiscard]] int shell_code() const { return signal != 0 ? 128 + signal : code; }
    bool operator==(const ExitStatus&) const = default;
};

inline ExitStatus worse(ExitStatus left, ExitStatus right) {
    return right.shell_code() > left.shell_code() ? right : left;
}

// Slurm's mark for a want of memory.
inline constexpr ExitStatus out_of_memory{.signal = 125};

// What a run was given.
struct Placement {
    std::string node;
    std::vector<std::uint32_t> cpus;
    Mebibytes memory;
    Words gpus;
    std::string boot; // tells a run that never began from one that a reboot wiped out
    // If there are several. In the ledger the fields above are of them all; an agent's are of its own.
    Words hosts;

    // Each host's equal part of the ledger's, in order.
    [[nodiscard]] std::vector<Placement> by_host() const;
};

struct ArrayShape {
    std::uint32_t count = 0;
    TaskIndex first = 0;
    TaskIndex last = 0;
    TaskIndex step = 1;
    std::uint32_t throttle = 0; // most tasks at once; zero is no limit
};

// How a run ended.
struct Outcome {
    ExitStatus exit;
    ExitStatus worst_step;
    std::optional<StopCause> cause;
    Instant ended;
    std::string note;
    std::optional<ClockMark> clock; // as `ended` is reckoned, and with the sleep until then
};

// A run elsewhere has ended, and its files are still on their way.
struct Completion {
    Outcome outcome;
    std::optional<std::uint64_t> serial; // of the last report that must be delivered; absent until that has come
};

struct Job {
    JobId id{};
    JobId array_id{}; // the id that was printed at submission; a plain job's own
    std::optional<ArrayShape> array;
    std::optional<TaskIndex> task;
    TaskSet folded; // tasks that have no record of their own yet
    JobSpec spec;
    State state = State::Pending;
    Reason hold = Reason::None;
    Reason reason = Reason::None;
    std::uint32_t restarts = 0;
    Instant submitted;
    std::optional<Instant> eligible;
    std::optional<Instant> started;
    std::optional<Instant> ended;
    std::optional<Instant> suspended_since;
    Duration suspended_for{};
    Placement placement;
    std::optional<StopCause> stop;
    ExitStatus exit;
    ExitStatus worst_step;
    std::string inheritance; // its name in the spool
    std::string note;        // why it failed, when its own output cannot say
    Handover handover;
    std::optional<Energy> energy; // of this run, so far
    std::optional<Lease> lease;
    std::optional<Cost> cost; // of this run, so far; filled in for a query, and absent where no price is known
    std::optional<Completion> completion;
    std::string web_page;           // the service's own; filled in for a query
    bool stops_as_done = false;     // it is being cancelled, and is to count as completed
    std::optional<ClockMark> clock; // as its times are reckoned, while it runs on this machine

    [[nodiscard]] bool held() const { return hold != Reason::None; }
    [[nodiscard]] bool is_sent() const { return !handover.name.empty(); }
    // An engine has it, and waits for nothing but a node.
    [[nodiscard]] bool is_queued() const { return is_sent() && reason != Reason::Dependency; }
    [[nodiscard]] bool is_foreign() const { return !spec.cloud.foreign_user.empty(); }
    // How many jobs the record stands for: its folded tasks, or else itself.
    [[nodiscard]] std::uint32_t job_count() const;
    // Its own task, or the folded ones. Empty if it is no array.
    [[nodiscard]] TaskSet array_tasks() const { return task ? TaskSet::of({*task}) : folded; }
    [[nodiscard]] std::uint32_t cpus() const;
    [[nodiscard]] Mebibytes memory() const;
    // Time spent running, not suspended.
    [[nodiscard]] Duration run_time(Instant now) const;
    // When the time limit will end a job that has started.
    [[nodiscard]] std::optional<Instant> expected_end(Instant now) const;
};

// What one task of a step used.
struct TaskUsage {
    Duration user_cpu{};
    Duration system_cpu{};
    Bytes peak_memory;
    Bytes read;
    Bytes written;
    std::uint64_t page_faults = 0;
    std::optional<Bytes> peak_address_space; // known only if the task lived to be sampled
};

struct Step {
    StepId id{};
    std::string name;
    State state = State::Running;
    std::uint32_t tasks = 1;
    std::uint32_t cpus = 1;
    Instant started;
    std::optional<Instant> ended;
    ExitStatus exit;
    bool cancelled_by_user = false;
    std::vector<TaskUsage> usage; // by task; empty until measured
    Words hosts;                  // in a job that has several
    std::optional<Energy> energy;
};

// A job as users name it: 7, 7_2, 7_[2-4] or 7.0.
struct JobRef {
    JobId id{};
    TaskSet tasks;
    std::optional<StepId> step;

    [[nodiscard]] bool covers(const Job& job) const;
};

// The step that stands for a batch job's script.
Step script_step(const Job& job);

} // namespace stint
