#include "controller/job_table.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

bool has_rivals(const Job& job) {
    return std::ranges::contains(job.spec.dependencies.terms, Dependency::Kind::Rival, &Dependency::kind);
}

bool has_lost_to_a_rival(const Job& job) {
    return std::ranges::any_of(job.spec.dependencies.terms, [](const Dependency& term) {
        return term.kind == Dependency::Kind::Rival && term.verdict == Dependency::Verdict::Impossible;
    });
}

Job with_rivals(Job job, const std::set<JobId>& rivals) {
    auto& terms = job.spec.dependencies.terms;
    std::erase_if(terms,
                  [&](const auto& term) { return term.kind == Dependency::Kind::Rival && rivals.contains(term.job); });
    for (const auto id : rivals) {
        if (id != job.id) terms.push_back({Dependency::Kind::Rival, id});
    }
    return job;
}

} // namespace

Result<> JobTable::load() {
    queue_ = {};
    last_id_ = TRY(ledger_.last_id());
    TRY(ledger_.visit_unfinished([&](Job&& job) { queue_.put(std::move(job)); }));
    review_all();
    return {};
}

JobId JobTable::reserve_ids(std::uint32_t count) {
    const auto last = std::to_underlying(last_id_);
    last_id_ = JobId{last + count};
    return JobId{last + 1};
}

void JobTable::review_unsent(const std::string& workspace) {
    queue_.visit(
        [&](const Job& job) {
            if (job.spec.cloud.workspace != workspace || job.is_sent()) return;
            to_review_.insert(job.id);
            if (job.reason == Reason::Dependency) ahead_.insert(job.id);
        },
        [](JobId, std::string_view, Reason) {});
}

void JobTable::review_dependents_ahead(const Job& job) {
    const auto add = [&](const std::vector<JobId>& ids) {
        for (const auto id : ids) {
            const auto& waiting = *queue_.find(id);
            if (!waiting.is_sent() && key_of(waiting.spec) == key_of(job.spec)) ahead_.insert(id);
        }
    };
    add(queue_.dependents(job.array_id));
    add(queue_.next_singletons(job.spec.name, JobId{std::to_underlying(job.array_id) + 1}));
}

void JobTable::put(Job job) {
    for (const auto* record : {queue_.find(job.id), static_cast<const Job*>(&job)}) {
        if (record != nullptr && record->is_sent() &&
            (record->is_foreign() || !touched_.contains(record->handover.name)))
            touched_.insert_or_assign(record->handover.name, *record);
    }
    if (job.state == State::Pending && job.reason == Reason::Dependency && !job.is_sent() &&
        !job.spec.backend().is_local)
        ahead_.insert(job.id);
    changed_.insert({job.id, job.array_id});
    ledger_.save(job);
    queue_.put(std::move(job));
}

// Brings a pending job's reason up to date, or ends it. True if anything changed.
bool JobTable::reconsider(Job& job, Instant now) {
    if (job.state != State::Pending) return false;
    const bool settled = resolver().settle(job, now);
    auto reason = obstacle(job, now);
    if (reason == Reason::None && !job.is_sent() && !fits_(job.spec)) reason = Reason::DoesNotFit;
    const bool changed = std::exchange(job.reason, reason) != reason;
    if (reason == Reason::None && !job.eligible) job.eligible = now;

    std::optional<Event> end;
    if (reason == Reason::DependencyImpossible && job.spec.dependencies.cancel_if_impossible) end = event::Cancel{};
    if (has_lost_to_a_rival(job)) {
        job.reason = Reason::DependencyImpossible;
        end = event::Cancel{};
    }
    if (const auto last_chance = latest_start(job); reason == Reason::None && last_chance && *last_chance <= now)
        end = event::MissDeadline{};
    if (end) job = advance(job, *end, now).value_or(job);
    return settled || changed || end;
}

void JobTable::store(Job job, Instant now) {
    reconsider(job, now);
    const auto* old = queue_.find(job.id);
    const auto old_name = old != nullptr ? old->spec.name : job.spec.name;
    const bool frees_name = old_name != job.spec.name || is_finished(job.state);
    if (job.state == State::Pending && !job.folded.empty() && !job.spec.dependencies.terms.empty())
        to_review_.insert(job.id);
    const bool turn_changes = has_rivals(job) && has_the_turn(job) != (old != nullptr && has_the_turn(*old));
    const Job summary{.id = job.id, .array_id = job.array_id, .task = job.task, .state = job.state};
    const bool has_begun = job.started && (old == nullptr || old->state == State::Pending) && is_active(job.state);
    const auto observed = observer_ && !job.spec.mail_events.empty() ? std::optional(job) : std::nullopt;
    put(std::move(job));
    if (observed) observer_(*observed, has_begun, now);
    if (summary.state != State::Pending) wake_dependents(summary, now);
    else std::ranges::copy(queue_.counting(summary.array_id), std::inserter(to_review_, to_review_.end()));
    if (turn_changes && !is_finished(summary.state)) wake_rivals(summary.id, now);
    if (frees_name) wake_namesakes(old_name);
}

void JobTable::hand_on(const Job& job, const Dependency& reversed, Instant now) {
    const auto wanted = turned_round(job, reversed);
    for (const auto id : queue_.find(target_of(reversed))) {
        auto waiting = *queue_.find(id);
        const auto place = place_for(waiting, wanted);
        if (!place) continue;
        waiting.spec.dependencies.terms[*place] = wanted;
        store(std::move(waiting), now);
    }
}

void JobTable::enter(Job job, Instant now) {
    if (job.spec.dependencies.terms.empty() && queue_.find(job.id) == nullptr) return store(std::move(job), now);
    std::vector<Dependency> reversed;
    std::ranges::copy_if(job.spec.dependencies.terms, std::back_inserter(reversed), &Dependency::reversed);
    std::erase_if(job.spec.dependencies.terms, [](const Dependency& term) { return term.reversed; });
    auto rivals = resolver().rivals_of(job);
    const Job summary{.id = job.id, .array_id = job.array_id, .array = job.array};
    store(with_rivals(std::move(job), rivals), now);
    for (const auto& term : reversed) hand_on(summary, term, now);
    for (const auto id : rivals) {
        const auto* rival = queue_.find(id);
        if (rival == nullptr) continue;
        auto others = rivals;
        others.insert(summary.id);
        store(with_rivals(*rival, others), now);
    }
}

// At once: the pass that started this job would otherwise start them too.
void JobTable::wake_rivals(JobId id, Instant now) {
    for (const auto rival : queue_.dependents(id)) review(rival, now);
}

void JobTable::wake_dependents(const Job& job, Instant now) {
    const auto judge = [&](const Job& waiting, Dependency term) { return resolver().judge(waiting, term, now); };
    const auto is_settled = [&](JobId id) {
        if (!queue_.settle_terms(id, job, judge)) return false;
        if (const auto& waiting = *queue_.find(id); !waiting.is_sent() && !waiting.spec.backend().is_local)
            ahead_.insert(id);
        return true;
    };
    for (const auto id : job.id != job.array_id ? queue_.dependents(job.id) : std::vector<JobId>{}) {
        if (!is_settled(id)) to_review_.insert(id);
    }
    const bool is_one_task = job.task && queue_.family(job.array_id) != nullptr;
    for (const auto id :
         is_one_task ? queue_.dependents_of_task(job.array_id, *job.task) : queue_.dependents(job.array_id)) {
        if (queue_.find(id) == nullptr || is_settled(id)) continue;
        const auto& waiting = *queue_.find(id);
        const auto is_paired = [&](const Dependency& term) { return term.pairs_tasks() && term.job == job.array_id; };
        // One task frees only its counterpart. Reviewing the whole record each time would be quadratic.
        const auto& terms = waiting.spec.dependencies.terms;
        if (job.task && !waiting.folded.empty() && std::ranges::any_of(terms, is_paired) &&
            queue_.family(job.array_id) != nullptr) {
            const bool frees = is_finished(job.state) || std::ranges::any_of(terms, [&](const Dependency& term) {
                                   return is_paired(term) && term.kind == Dependency::Kind::Started;
                               });
            if (std::ranges::any_of(terms, [](const Dependency& term) { return term.count.has_value(); }))
                to_review_.insert(id);
            if (frees && waiting.folded.contains(*job.task)) store(single_out(id, *job.task), now);
        } else {
            to_review_.insert(id);
        }
    }
}

void JobTable::wake_namesakes(const std::string& name) {
    const auto first = queue_.first_named(name);
    if (!first) return;
    std::ranges::copy(queue_.next_singletons(name, *first), std::inserter(to_review_, to_review_.end()));
}

Job JobTable::split(JobId id, const TaskSet& tasks) {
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

Job JobTable::single_out(JobId id, TaskIndex task) {
    auto job = split(id, TaskSet::of({task}));
    job.folded = {};
    job.task = task;
    return job;
}

void JobTable::review(JobId id, Instant now) {
    const auto* found = queue_.find(id);
    if (found == nullptr || found->state != State::Pending) return;
    auto job = *found;
    if (reconsider(job, now)) {
        store(std::move(job), now); // which asks for another review if it is still folded and waiting
    } else if (!job.folded.empty()) {
        for (const auto task : resolver().tasks_to_single_out(job).indices()) store(single_out(id, task), now);
    }
}

void JobTable::settle(Instant now) {
    for (const auto id : queue_.alarms_due(now)) to_review_.insert(id);
    while (!to_review_.empty()) review(to_review_.extract(to_review_.begin()).value(), now);
}

} // namespace stint::controller
