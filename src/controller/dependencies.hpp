#pragma once

#include "controller/queue.hpp"
#include "ledger/ledger.hpp"

namespace stint::controller {

// Decides dependencies from the queue and, for jobs that have left it, the ledger.
class DependencyResolver {
public:
    DependencyResolver(const Queue& queue, ledger::Ledger& ledger) : queue_(&queue), ledger_(&ledger) {}

    // Refuses a dependency that can be seen now to be wrong: on a job that never existed, on the job itself by any
    // route, or for a job that keeps no place for it.
    Result<> admit(Job& job) const;
    // Settles the open terms that can be settled. True if any changed.
    bool settle(Job& job, Instant now) const;
    [[nodiscard]] Dependency::Verdict judge(const Job& job, Dependency& term, Instant now) const;
    // Admits and settles a condition that is no job's.
    Result<Dependency::Verdict> follow(Dependencies& condition, Instant now) const;
    // The folded tasks whose counterpart in another array has moved on, and that must be judged singly.
    [[nodiscard]] TaskSet tasks_to_single_out(const Job& job) const;
    // The jobs that it names as rivals or had before, with all of theirs.
    [[nodiscard]] std::set<JobId> rivals_of(const Job& job) const;

    [[nodiscard]] Queue::Tally tally_finished(JobId array_id) const;

private:
    Result<> admit_target(const Job& job, Dependency& term) const;
    Result<> admit_reversed(const Job& job, const Dependency& term) const;
    Result<> admit_rivals(const Job& job) const;

    [[nodiscard]] Dependency::Verdict judge_count(Dependency& term) const;
    [[nodiscard]] Dependency::Verdict judge_rival(const Dependency& term) const;
    [[nodiscard]] bool has_exit_code(const Dependency& term, std::optional<TaskIndex> task) const;

    [[nodiscard]] bool is_singleton(const Job& job) const;
    [[nodiscard]] bool waits_for(const Job& job, const JobRef& awaited) const;

    const Queue* queue_;
    ledger::Ledger* ledger_;
};

// What a reversed term of `job` becomes in the job that is to wait.
Dependency turned_round(const Job& job, const Dependency& term);
// The term of `waiting` that is `wanted` already, or else the first that keeps a place for one.
std::optional<std::size_t> place_for(const Job& waiting, const Dependency& wanted);
// Does it keep its rivals waiting?
bool has_the_turn(const Job& job);
JobRef target_of(const Dependency& term);

} // namespace stint::controller
