// Who finds the nodes. The controller owns dependencies, holds, begin times and requeues; an engine
// places the jobs that are ready, runs them, and reports on them.
#pragma once

#include "os/poller.hpp"
#include "protocol/agent_messages.hpp"

#include <memory>

namespace stint::engines {

// One scheduling pass, which is offered the ready jobs in order of priority.
class Planner {
public:
    Planner() = default;
    Planner(const Planner&) = delete;
    Planner& operator=(const Planner&) = delete;
    virtual ~Planner() = default;

    // Resources for the job to start now, taken out of the pass; or none, and it waits.
    virtual std::optional<Placement> place(const JobSpec& spec) = 0;
    // No further job could start.
    [[nodiscard]] virtual bool is_full() const = 0;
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

struct RunReport {
    RunId run;
    std::vector<Step> steps;
    std::optional<Profile> profile;
    std::optional<Outcome> outcome;
    bool never_began = false; // and never will, unless it is launched again
};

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

using ActiveJobs = std::vector<const Job*>;

// No call waits for a job. Whatever a job or its owner could notice is called only after the ledger has recorded
// the intent.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    [[nodiscard]] virtual std::vector<Partition> partitions(const ActiveJobs& active) const = 0;
    // The same without what changes by the moment, and so quicker.
    [[nodiscard]] virtual std::vector<Partition> layout() const = 0;
    // Refuses what could not run even on an idle cluster.
    [[nodiscard]] virtual Result<> check(const JobSpec& spec) const = 0;
    // Could a job be given these limits, and this niceness?
    [[nodiscard]] virtual bool can_give(const Inheritance& inheritance) = 0;
    [[nodiscard]] virtual std::unique_ptr<Planner> plan(const ActiveJobs& active, Instant now) const = 0;

    // Gets a run ready while the ledger records its start. `begin` or `forget` must follow.
    virtual void prepare(const Job& job, Payload payload) = 0;
    virtual void begin(RunId run) = 0;
    // Finds out what became of a run that an earlier controller launched, or meant to.
    virtual void adopt(const Job& job) = 0;
    // Brings the run in line with its record: time limit, suspension, stop.
    virtual void direct(const Job& job) = 0;
    virtual void signal(const Job& job, const protocol::Signal& signal) = 0;
    // Its end is in the ledger, or its start did not get there.
    virtual void forget(RunId run) = 0;

    virtual void watch(os::Poller& poller) = 0;
    virtual std::vector<RunReport> collect() = 0;
};

} // namespace stint::engines
