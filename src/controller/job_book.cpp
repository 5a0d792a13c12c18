#include "controller/job_book.hpp"

#include <algorithm>

namespace stint::controller {

Result<> JobBook::load() {
    queue_ = {};
    last_id_ = TRY(ledger_.last_id());
    TRY(ledger_.visit_unfinished([&](Job&& job) { queue_.put(std::move(job)); }));
    review_all();
    return {};
}

JobId JobBook::reserve_ids(std::uint32_t count) {
    const auto last = std::to_underlying(last_id_);
    last_id_ = JobId{last + count};
    return JobId{last + 1};
}

void JobBook::review_outbound() {
    queue_.visit(
        [this](const Job& job) {
            if (job.spec.is_remote() && !job.is_sent()) to_review_.insert(job.id);
        },
        [](JobId, std::string_view, Reason) {});
}

void JobBook::put(Job job) {
    for (const auto* record : {queue_.find(job.id), static_cast<const Job*>(&job)}) {
        if (record != nullptr && record->is_sent())
            touched_.insert_or_assign(record->handover.name, record->spec.cloud);
    }
    ledger_.save(job);
    queue_.put(std::move(job));
}

// Brings a pending job's reason up to date, or ends it. True if anything changed.
bool JobBook::reconsider(Job& job, Instant now) {
    if (job.state != State::Pending) return false;
    const bool settled = judge().settle(job, now);
    auto reason = obstacle(job, now);
    if (reason == Reason::None && !job.is_sent() && !fits_(job.spec)) reason = Reason::DoesNotFit;
    const bool changed = std::exchange(job.reason, reason) != reason;
    if (reason == Reason::None && !job.eligible) job.eligible = now;

    std::optional<Event> end;
    if (reason == Reason::DependencyImpossible && job.spec.dependencies.cancel_if_impossible) end = event::Cancel{};
    if (const auto last_chance = latest_start(job); reason == Reason::None && last_chance && *last_chance <= now)
        end = event::MissDeadline{};
    if (end) job = advance(job, *end, now).value_or(job);
    return settled || changed || end;
}

void JobBook::store(Job job, Instant now) {
    reconsider(job, now);
    const auto* old = queue_.find(job.id);
    const auto old_name = old != nullptr ? old->spec.name : job.spec.name;
    const bool frees_name = old_name != job.spec.name || is_finished(job.state);
    if (job.state == State::Pending && !job.folded.empty() && !job.spec.dependencies.terms.empty())
        to_review_.insert(job.id);
    const Job summary{.id = job.id, .array_id = job.array_id, .task = job.task, .state = job.state};
    put(std::move(job));
    if (summary.state != State::Pending) wake_dependents(summary, now);
    if (frees_name) wake_namesakes(old_name);
}

void JobBook::wake_dependents(const Job& job, Instant now) {
    if (job.id != job.array_id) {
        for (const auto id : queue_.dependents(job.id)) to_review_.insert(id);
    }
    for (const auto id : queue_.dependents(job.array_id)) {
        const auto& waiting = *queue_.find(id);
        const auto is_paired = [&](const Dependency& term) {
            return term.kind == Dependency::Kind::SameTaskSucceeded && term.job == job.array_id;
        };
        // One task frees only its counterpart. Reviewing the whole record each time would be quadratic.
        const auto& terms = waiting.spec.dependencies.terms;
        if (job.task && !waiting.folded.empty() && std::ranges::any_of(terms, is_paired) &&
            queue_.family(job.array_id) != nullptr) {
            if (is_finished(job.state) && waiting.folded.contains(*job.task)) store(single_out(id, *job.task), now);
        } else {
            to_review_.insert(id);
        }
    }
}

void JobBook::wake_namesakes(const std::string& name) {
    const auto first = queue_.first_named(name);
    if (!first) return;
    // Singletons are filed under no job's id.
    for (const auto id : queue_.dependents(JobId{})) {
        if (queue_.find(id)->array_id == *first) to_review_.insert(id);
    }
}

Job JobBook::split(JobId id, const TaskSet& tasks) {
    auto part = *queue_.find(id);
    auto rest = part;
    rest.folded = rest.folded.without(tasks);
    // As in Slurm, the last tasks to leave keep the record's id.
    if (rest.folded.empty()) return part;
    part.folded = part.folded.common(tasks);
    // A node knows its tasks by the ids that were set aside, so each record takes that of its last task.
    part.id = part.is_sent() ? part.handover.id_of(part.folded.back()) : new_id();
    if (rest.is_sent()) rest.id = rest.handover.id_of(rest.folded.back());
    put(std::move(rest));
    return part;
}

Job JobBook::single_out(JobId id, TaskIndex task) {
    auto job = split(id, TaskSet::of({task}));
    job.folded = {};
    job.task = task;
    return job;
}

void JobBook::review(JobId id, Instant now) {
    const auto* found = queue_.find(id);
    if (found == nullptr || found->state != State::Pending) return;
    auto job = *found;
    if (reconsider(job, now)) {
        store(std::move(job), now); // which asks for another review if it is still folded and waiting
    } else if (!job.folded.empty()) {
        for (const auto task : judge().tasks_to_single_out(job).indices()) store(single_out(id, task), now);
    }
}

void JobBook::settle(Instant now) {
    for (const auto id : queue_.alarms_due(now)) to_review_.insert(id);
    while (!to_review_.empty()) review(to_review_.extract(to_review_.begin()).value(), now);
}

} // namespace stint::controller
