#include "controller/dependencies.hpp"

#include <algorithm>

namespace stint::controller {

using enum Dependency::Kind;
using enum Dependency::Verdict;

namespace {

// Each keeps a term for every other.
constexpr std::size_t most_rivals = 100;

bool names_a_job(const Dependency& term) { return term.kind != Singleton && term.kind != Promised; }

std::string awaited_name(const Dependency& term) {
    return to_string(term.job) + (term.task ? fmt("_{}", *term.task) : "");
}

std::unexpected<Error> circular() { return fail(Fault::CircularDependency, "the job would wait for itself"); }

std::uint32_t count_of(Dependency::Kind kind, const Queue::Family& live, const Queue::Tally& finished) {
    switch (kind) {
    case Pending: return live.pending;
    case Running: return live.active - live.suspended;
    case Held: return live.held;
    case Started: return live.active + finished.started;
    case Ended: return finished.all;
    case Failed: return finished.all - finished.succeeded;
    default: return finished.succeeded;
    }
}

} // namespace

JobRef target_of(const Dependency& term) { return {term.job, term.task ? TaskSet::of({*term.task}) : TaskSet{}, {}}; }

bool has_the_turn(const Job& job) { return is_active(job.state) || (job.is_sent() && !is_finished(job.state)); }

Dependency turned_round(const Job& job, const Dependency& term) {
    return {
        .kind = term.kind, .job = job.array_id, .whole_array = job.array.has_value(), .needs_start = term.needs_start};
}

std::optional<std::size_t> place_for(const Job& waiting, const Dependency& wanted) {
    const auto& terms = waiting.spec.dependencies.terms;
    auto place = std::ranges::find_if(
        terms, [&](const Dependency& term) { return term.kind == wanted.kind && term.job == wanted.job; });
    if (place == terms.end()) place = std::ranges::find(terms, Promised, &Dependency::kind);
    return place == terms.end() ? std::nullopt : std::optional(static_cast<std::size_t>(place - terms.begin()));
}

Result<> DependencyResolver::admit_target(const Job& job, Dependency& term) const {
    if (const auto* family = queue_->family(term.job); family != nullptr && !term.task) {
        term.whole_array = family->is_array;
        return {};
    }
    term.whole_array = !term.task && TRY(ledger_->is_array(term.job));
    // Slurm takes a job that it does not know for one that is long over.
    const bool may_be_unknown = job.spec.dialect == Dialect::Slurm && (term.kind == Started || term.kind == Ended);
    if (may_be_unknown || term.whole_array || TRY(ledger_->standing(term.job, term.task)).exists) return {};
    return fail(Fault::BadDependency, "there is no job " + awaited_name(term));
}

Result<> DependencyResolver::admit_reversed(const Job& job, const Dependency& term) const {
    const auto target = target_of(term);
    if (target.id == job.id || target.id == job.array_id || waits_for(job, target)) return circular();
    if (std::ranges::none_of(queue_->find(target), [&](JobId id) {
            return place_for(*queue_->find(id), turned_round(job, term)).has_value();
        }))
        return fail(Fault::BadDependency, fmt("job {} keeps no place for a job to wait for", awaited_name(term)));
    return {};
}

Result<> DependencyResolver::admit_rivals(const Job& job) const {
    for (const auto& term : job.spec.dependencies.terms) {
        if (term.kind != Rival) continue;
        if (job.array || term.task || term.whole_array)
            return fail(Fault::BadDependency, "an array cannot be one of several jobs of which only one is to run");
        if (term.job == job.id) return circular();
    }
    if (rivals_of(job).size() < most_rivals) return {};
    return fail(Fault::BadDependency, fmt("the limit is {} jobs of which only one is to run", most_rivals));
}

Result<> DependencyResolver::admit(Job& job) const {
    for (auto& term : job.spec.dependencies.terms) {
        if (!names_a_job(term) || term.verdict != Waiting) continue;
        TRY(admit_target(job, term));
        if (term.reversed) TRY(admit_reversed(job, term));
    }
    if (queue_->find(job.id) != nullptr && waits_for(job, {.id = job.id})) return circular();
    return admit_rivals(job);
}

std::set<JobId> DependencyResolver::rivals_of(const Job& job) const {
    std::set<JobId> rivals;
    const auto add_those_of = [&](const Job* one) {
        if (one == nullptr) return;
        for (const auto& term : one->spec.dependencies.terms) {
            if (term.kind == Rival) rivals.insert(term.job);
        }
    };
    add_those_of(&job);
    add_those_of(queue_->find(job.id));
    for (const auto id : std::set(rivals)) add_those_of(queue_->find(id));
    rivals.erase(job.id);
    return rivals;
}

bool DependencyResolver::waits_for(const Job& job, const JobRef& awaited) const {
    // An array's last record has the array's own id, and its other tasks are not that record.
    const bool is_itself = awaited.id == job.id;
    std::set<JobId> seen;
    for (std::vector open{&job}; !open.empty();) {
        const auto* waiting = open.back();
        open.pop_back();
        for (const auto& term : waiting->spec.dependencies.terms) {
            if (term.verdict != Waiting || term.reversed || term.kind == Rival) continue;
            for (const auto id : queue_->find(target_of(term))) {
                if (is_itself ? id == job.id : awaited.covers(*queue_->find(id))) return true;
                if (seen.insert(id).second) open.push_back(queue_->find(id));
            }
        }
    }
    return false;
}

bool DependencyResolver::is_singleton(const Job& job) const {
    if (queue_->first_named(job.spec.name).value_or(job.array_id) < job.array_id) return false;
    return !queue_->has_busy_namesake(job);
}

Queue::Tally DependencyResolver::tally_finished(JobId array_id) const {
    Queue::Tally tally;
    for (const auto& job : ledger_->or_spoil(ledger_->find({.id = array_id}))) {
        if (is_finished(job.state)) tally.add(job);
    }
    return tally;
}

Dependency::Verdict DependencyResolver::judge_count(Dependency& term) const {
    const auto wanted = term.count.value_or(Comparison{});
    if (const auto* family = queue_->family(term.job)) {
        const auto finished = family->finished ? *family->finished : family->finished.emplace(tally_finished(term.job));
        return wanted.holds_for(count_of(term.kind, *family, finished)) ? Met : Waiting;
    }
    if (!wanted.holds_for(count_of(term.kind, {}, tally_finished(term.job)))) return Impossible;
    term.count.reset(); // nothing can change it now
    return Met;
}

Dependency::Verdict DependencyResolver::judge_rival(const Dependency& term) const {
    if (const auto* rival = queue_->find(term.job)) return has_the_turn(*rival) ? Waiting : Met;
    return ledger_->or_spoil(ledger_->standing(term.job, std::nullopt)).ran ? Impossible : Met;
}

bool DependencyResolver::has_exit_code(const Dependency& term, std::optional<TaskIndex> task) const {
    auto target = term;
    target.task = task;
    return std::ranges::any_of(ledger_->or_spoil(ledger_->find(target_of(target))), [&](const Job& job) {
        auto exit = job.exit;
        // A job that was stopped has only its script's.
        for (const auto& step : ledger_->or_spoil(ledger_->steps(job))) {
            if (exit.ok() && step.id == StepId::Batch) exit = step.exit;
        }
        return job.state != State::Completed && term.exit_code.value_or(Comparison{}).holds_for(exit.shell_code());
    });
}

Dependency::Verdict DependencyResolver::judge(const Job& job, Dependency& term, Instant now) const {
    if (term.kind == Singleton) return is_singleton(job) ? Met : Waiting;
    if (term.kind == Promised) return Waiting;
    if (term.kind == Rival) return judge_rival(term);
    if (term.count) return judge_count(term);
    if (term.due) return now >= *term.due ? Met : Waiting;
    const bool paired = term.pairs_tasks() && term.whole_array;
    const auto task = paired ? job.task : term.task;
    // The queue answers for an array that is under way, where the ledger would read all its tasks.
    if (const auto* family = queue_->family(term.job); family != nullptr && !task) {
        if (term.kind != Started || family->active < family->members.size()) return Waiting;
    }
    const auto standing = ledger_->or_spoil(ledger_->standing(term.job, task));
    if (!standing.exists) return Met;
    if (term.needs_start && standing.ended && !standing.ran) return Impossible;
    if (term.kind == Started) {
        if (!standing.started) return Waiting;
        term.due = standing.last_start + term.delay;
        return now >= *term.due ? Met : Waiting;
    }
    if (!standing.ended) return Waiting;
    if (term.kind == Ended || (term.kind != Failed && standing.succeeded)) return Met;
    if (paired && !job.folded.empty()) return Waiting; // its tasks are singled out
    const bool failed_so = term.kind == Failed && !standing.succeeded && (!term.exit_code || has_exit_code(term, task));
    return failed_so ? Met : Impossible;
}

bool DependencyResolver::settle(Job& job, Instant now) const {
    auto& dependencies = job.spec.dependencies;
    bool changed = false;
    for (auto& term : dependencies.terms) {
        if (!Queue::is_open(term)) continue;
        const auto before = term;
        term.verdict = judge(job, term, now);
        changed = changed || term.verdict != before.verdict || term.due != before.due ||
                  term.count.has_value() != before.count.has_value();
    }
    if (dependencies.verdict() == Met) {
        // A rival can still take the turn.
        changed = std::erase_if(dependencies.terms, [](const auto& term) { return term.kind != Rival; }) > 0 || changed;
        dependencies.formula.clear();
    }
    return changed;
}

Result<Dependency::Verdict> DependencyResolver::follow(Dependencies& condition, Instant now) const {
    Job nobody{.spec = {.dependencies = std::move(condition), .dialect = Dialect::Lsf}};
    TRY(admit(nobody));
    settle(nobody, now);
    condition = std::move(nobody.spec.dependencies);
    return condition.verdict();
}

TaskSet DependencyResolver::tasks_to_single_out(const Job& job) const {
    std::vector<TaskIndex> free;
    for (const auto& term : job.spec.dependencies.terms) {
        if (!term.pairs_tasks() || !term.whole_array || term.verdict != Waiting) continue;
        auto unmatched = job.folded;
        std::vector<TaskIndex> singles;
        for (const auto id : queue_->find(JobRef{.id = term.job})) {
            const auto& other = *queue_->find(id);
            if (term.kind == Started && is_active(other.state)) continue;
            if (other.task) singles.push_back(*other.task);
            else unmatched = unmatched.without(other.folded);
        }
        std::ranges::copy(unmatched.without(TaskSet::of(std::move(singles))).indices(), std::back_inserter(free));
    }
    return TaskSet::of(std::move(free));
}

} // namespace stint::controller
