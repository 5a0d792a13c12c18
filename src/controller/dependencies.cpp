#include "controller/dependencies.hpp"

#include <algorithm>

namespace stint::controller {

using enum Dependency::Kind;
using enum Dependency::Verdict;

Result<> DependencyJudge::admit(Job& job) const {
    for (auto& term : job.spec.dependencies.terms) {
        if (term.kind == Singleton || term.verdict != Waiting) continue;
        term.whole_array = !term.task && TRY(ledger_->is_array(term.job));
        const bool needs_outcome = term.kind != Started && term.kind != Ended;
        if (needs_outcome && !term.whole_array && !TRY(ledger_->standing(term.job, term.task)).exists) {
            return fail(Fault::BadDependency,
                        fmt("there is no job {}{}", to_string(term.job), term.task ? fmt("_{}", *term.task) : ""));
        }
    }
    if (queue_->find(job.id) != nullptr && leads_back_to(job))
        return fail(Fault::CircularDependency, "the job would wait for itself");
    return {};
}

bool DependencyJudge::leads_back_to(const Job& job) const {
    std::set<JobId> seen;
    for (std::vector open{&job}; !open.empty();) {
        const auto* waiting = open.back();
        open.pop_back();
        for (const auto& term : waiting->spec.dependencies.terms) {
            if (term.verdict != Waiting) continue;
            for (const auto id : queue_->find({term.job, term.task ? TaskSet::of({*term.task}) : TaskSet{}, {}})) {
                if (id == job.id) return true;
                if (seen.insert(id).second) open.push_back(queue_->find(id));
            }
        }
    }
    return false;
}

bool DependencyJudge::is_singleton(const Job& job) const {
    if (queue_->first_named(job.spec.name).value_or(job.array_id) < job.array_id) return false;
    return !queue_->has_busy_namesake(job);
}

Dependency::Verdict DependencyJudge::judge(const Job& job, Dependency& term, Instant now) const {
    if (term.kind == Singleton) return is_singleton(job) ? Met : Waiting;
    if (term.due) return now >= *term.due ? Met : Waiting;
    const bool paired = term.kind == SameTaskSucceeded && term.whole_array;
    const auto task = paired ? job.task : term.task;
    // The queue answers for an array that is under way, where the ledger would read all its tasks.
    if (const auto* family = queue_->family(term.job); family != nullptr && !task) {
        if (term.kind != Started || family->active < family->members.size()) return Waiting;
    }
    const auto standing = ledger_->or_spoil(ledger_->standing(term.job, task));
    if (!standing.exists) return Met;
    if (term.kind == Started) {
        if (!standing.started) return Waiting;
        term.due = standing.last_start + term.delay;
        return now >= *term.due ? Met : Waiting;
    }
    if (!standing.ended) return Waiting;
    if (term.kind == Ended || standing.succeeded == (term.kind != Failed)) return Met;
    return paired && !job.folded.empty() ? Waiting : Impossible; // its tasks are singled out
}

bool DependencyJudge::settle(Job& job, Instant now) const {
    auto& dependencies = job.spec.dependencies;
    bool changed = false;
    for (auto& term : dependencies.terms) {
        if (term.verdict != Waiting) continue;
        const auto due = term.due;
        term.verdict = judge(job, term, now);
        changed = changed || term.verdict != Waiting || term.due != due;
    }
    if (dependencies.verdict() == Met) dependencies.terms.clear();
    return changed;
}

TaskSet DependencyJudge::tasks_to_single_out(const Job& job) const {
    std::vector<TaskIndex> free;
    for (const auto& term : job.spec.dependencies.terms) {
        if (term.kind != SameTaskSucceeded || !term.whole_array || term.verdict != Waiting) continue;
        auto unmatched = job.folded;
        std::vector<TaskIndex> singles;
        for (const auto id : queue_->find(JobRef{.id = term.job})) {
            const auto& other = *queue_->find(id);
            if (other.task) singles.push_back(*other.task);
            else unmatched = unmatched.without(other.folded);
        }
        std::ranges::copy(unmatched.without(TaskSet::of(std::move(singles))).indices(), std::back_inserter(free));
    }
    return TaskSet::of(std::move(free));
}

} // namespace stint::controller
