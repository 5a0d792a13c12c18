// Who finds the nodes. The controller owns dependencies, holds, begin times and requeues. An engine starts the jobs
// that are ready, or queues them for nodes of its own, and reports on them.
#pragma once

#include "core/lifecycle.hpp"
#include "os/poller.hpp"
#include "protocol/mail.hpp"

#include <memory>

namespace stint::engines {

// The engine takes the job into a queue of its own, and says when it starts.
struct Queueing {
    std::string name;
    TaskSet tasks;                  // of a folded record: those that it takes
    std::optional<Seconds> longest; // to which its time limit can be raised afterwards
};

// It waits, starts now with those resources, or is queued.
using Decision = std::variant<std::monostate, Placement, Queueing>;

// One scheduling pass, which is offered the ready jobs in order of priority.
class Planner {
public:
    Planner() = default;
    Planner(const Planner&) = delete;
    Planner& operator=(const Planner&) = delete;
    virtual ~Planner() = default;

    // An engine that queues jobs is also offered those that wait only for other jobs.
    virtual Decision decide(const Job& job) = 0;
    // No further job could start.
    [[nodiscard]] virtual bool is_full() const = 0;
    // Present once a job waits with a reservation: the most CPUs that a node has left. Of later jobs that ask for the
    // same, none can then start unless the first can.
    [[nodiscard]] virtual std::optional<std::size_t> spare_cpus() const { return std::nullopt; }
    // When the running jobs will have made room, at the latest; absent if one has no time limit.
    [[nodiscard]] virtual std::optional<Instant> room_at(const JobSpec& spec) const = 0;
};

// A job is run once more with each requeue.
struct RunId {
    JobId job{};
    std::uint32_t restarts = 0;

    static RunId of(const Job& job) { return {job.id, job.restarts}; }
    auto operator<=>(const RunId&) const = default;
};

// Word of jobs whose node has not said how they ended, and never will.
struct Loss {
    enum class Kind : std::uint8_t {
        Preempted, // and the engine will run them again
        Cancelled,
        Failed,
        Refused,
        TimedOut,
        Evicted, // preempted for good
        OutOfMemory,
    };

    Kind kind = Kind::Failed;
    std::string note;
    bool spares_pending = false; // those that have not started can be queued anew
};

// How far a run's output and files have come, counted in its node's reports.
struct Delivery {
    std::uint64_t reported = 0;
    std::uint64_t on_disk = 0;
    std::string obstacle; // why no more can be written
};

// Its parts are taken in this order.
struct RunReport {
    RunId run;
    std::string queued_as; // if it was queued; the report is then of these tasks, and `run` of the first
    TaskSet tasks;
    bool preempted = false;
    std::optional<protocol::TaskStart> start;
    std::optional<Lease> lease;
    std::vector<Step> steps;
    std::vector<Profile> profiles;
    std::optional<Outcome> ending; // its script has ended, and its files are still on their way
    std::optional<Outcome> outcome;
    bool never_began = false; // and never will, unless the engine is given it again
    std::optional<Loss> loss;
    Delivery delivery;
};

// Of a job that reached the engine's cluster by other means.
struct ForeignReport {
    Job job; // as far as it is known
    event::Mirror seen;
    bool is_missing = false;
    std::optional<Error> refusal; // to cancel it
};

// What the engine can run may have changed, or it has signed in.
struct LayoutChange {
    std::string workspace;
    std::string identity;
};

using Report = std::variant<RunReport, ForeignReport, LayoutChange>;

// What a run needs beside its record.
struct Payload {
    std::string script;
    Inheritance inheritance;
    std::string prolog;
    std::string epilog;
    Seconds kill_wait{};
    Metering metering;
    bool has_whole_node = false;
    Environment stand_ins;
    std::optional<std::string> memory_folder; // in place of the engine's own; empty if memory is not ours to watch
};

using PayloadSource = std::function<Result<Payload>(const Job&)>;
using ActiveJobs = std::vector<const Job*>;

// No call waits for a job or for the network. Whatever a job or its owner could notice is done only after the ledger
// has recorded the intent. So each turn has `collect` and `take`, then `save` and `prepare`, the commit, and
// afterwards `direct`, `signal` and `forget`, and `conclude`.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    [[nodiscard]] virtual std::vector<Partition> layout() const = 0;
    // Could a job be given these limits, and this niceness?
    [[nodiscard]] virtual bool can_give(const Inheritance& inheritance) = 0;
    // Refuses what could not run even on an idle cluster.
    [[nodiscard]] virtual Result<> check(const JobSpec& spec) const = 0;
    // `active` are the jobs that were given a Placement.
    [[nodiscard]] virtual std::unique_ptr<Planner> plan(const ActiveJobs& active, Instant now) const = 0;
    // Finds out what became of a job that an earlier controller gave it, or meant to.
    virtual void adopt(const Job& job) = 0;

    virtual std::vector<Report> collect() = 0;
    // The job has been started or queued, as the planner decided.
    virtual void take(const Job& job) = 0;
    // Adds its own records to the ledger's transaction.
    virtual void save() = 0;
    // Has what it has taken get ready, which can go on while the disk is waited for.
    virtual void prepare() = 0;
    // If the commit failed, what it has taken is dropped, and its reports are taken again.
    virtual void conclude(bool committed) = 0;

    // Brings the job in line with its record: time limit, suspension, stop, recall.
    virtual void direct(const Job& job) = 0;
    virtual void signal(const Job& job, const protocol::Signal& signal) = 0;
    // The end of a run that was given a Placement is in the ledger.
    virtual void forget(RunId run) = 0;
    virtual void watch(os::Poller& poller) = 0;
};

} // namespace stint::engines
