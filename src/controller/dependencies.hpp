#pragma once

#include "controller/queue.hpp"
#include "ledger/ledger.hpp"

namespace stint::controller {

// Decides dependencies from the queue and, for jobs that have left it, the ledger.
class DependencyJudge {
public:
    DependencyJudge(const Queue& queue, ledger::Ledger& ledger) : queue_(&queue), ledger_(&ledger) {}

    // Refuses a dependency that can be seen now to be wrong: on the success of a job that never
    // existed, or on the job itself by any route.
    Result<> admit(Job& job) const;
    // Settles the open terms that can be settled. A settled term stays so. True if any changed.
    bool settle(Job& job, Instant now) const;
    // The folded tasks whose counterpart in another array has ended, and that must be judged singly.
    [[nodiscard]] TaskSet tasks_to_single_out(const Job& job) const;

private:
    [[nodiscard]] Dependency::Verdict judge(const Job& job, Dependency& term, Instant now) const;
    [[nodiscard]] bool is_singleton(const Job& job) const;
    [[nodiscard]] bool leads_back_to(const Job& job) const;

    const Queue* queue_;
    ledger::Ledger* ledger_;
};

} // namespace stint::controller
