#include "controller/queue.hpp"

#include "core/fingerprint.hpp"
#include "core/lifecycle.hpp"
#include "core/limits.hpp"
#include "protocol/codec.hpp"

#include <limits>

namespace stint::controller {
namespace {

constexpr std::size_t most_unpacked = 1000;
// With no more open terms than this, a job is reviewed and stored whole at each change.
constexpr std::size_t short_list = 32;

template <class Set> void mark(Set& set, const typename Set::value_type& entry, bool present) {
    if (present) set.insert(entry);
    else set.erase(entry);
}

Queue::Shape shape_of(const JobSpec& spec) {
    Job bare;
    bare.spec.resources = spec.resources;
    bare.spec.time_limit = spec.time_limit;
    bare.spec.required_nodes = spec.required_nodes;
    bare.spec.excluded_nodes = spec.excluded_nodes;
    // A rehearsal's nodes may share CPUs.
    const auto each = spec.resources.nodes > 1 ? spec.resources.on_each_node() : spec.resources;
    return {spec.rehearsal ? 0 : each.cpu_count(), fingerprint(protocol::encode(bare))};
}

// Its verdict follows from how the one job, task or whole array that it names has ended.
bool is_plain(const Dependency& term) {
    using enum Dependency::Kind;
    return (term.kind == Ended || term.kind == Succeeded || term.kind == Failed) && !term.count && !term.pairs_tasks();
}

std::vector<JobId> filed_under(const std::set<std::pair<JobId, JobId>>& index, JobId id) {
    std::vector<JobId> ids;
    for (auto entry = index.lower_bound({id, JobId{}}); entry != index.end() && entry->first == id; ++entry)
        ids.push_back(entry->second);
    return ids;
}

} // namespace

void Queue::Tally::add(const Job& job) {
    all += job.job_count();
    started += job.started ? 1 : 0;
    succeeded += job.state == State::Completed ? 1 : 0;
}

bool Queue::is_open(const Dependency& term) {
    return term.verdict == Dependency::Verdict::Waiting ||
           (term.verdict == Dependency::Verdict::Met && (term.count || term.kind == Dependency::Kind::Rival));
}

Queue::Rank Queue::rank(const Job& job) {
    return {job.spec.nice, job.array_id, job.task.value_or(std::numeric_limits<TaskIndex>::max()), job.id};
}

std::optional<Queue::LongList> Queue::long_list_of(const Dependencies& dependencies) {
    using enum Dependencies::Operation;
    const auto& [terms, any, cancels, formula] = dependencies;
    const auto has = [&](auto operation) { return std::ranges::contains(formula, operation); };
    if (terms.size() <= short_list || has(Not) || (has(And) && has(Or))) return std::nullopt;
    const bool needs_one = formula.empty() ? any : has(Or);
    LongList list{needs_one ? Dependency::Verdict::Impossible : Dependency::Verdict::Met};
    for (std::size_t place = 0; place < terms.size(); ++place) {
        const auto& term = terms[place];
        if (!is_open(term)) continue;
        if (!is_plain(term) &&
            (term.kind != Dependency::Kind::Started || term.count || term.paired || term.delay != Seconds{}))
            return std::nullopt;
        list.open.emplace(term.job, term.task, place);
    }
    return list;
}

void Queue::index_waiting(const Job& job, bool present) {
    if (job.reason == Reason::None && !job.is_sent()) {
        mark(ready_[key_of(job.spec)], rank(job), present);
        if (key_of(job.spec) == EngineKey{}) {
            const auto alike = ready_by_shape_.try_emplace(shape_of(job.spec)).first;
            mark(alike->second, rank(job), present);
            if (alike->second.empty()) ready_by_shape_.erase(alike);
        }
    }
    if (job.reason == Reason::BeginTime && job.spec.begin) mark(alarms_, {*job.spec.begin, job.id}, present);
    if (const auto last_chance = latest_start(job); last_chance && job.reason == Reason::None)
        mark(alarms_, {*last_chance, job.id}, present);
    for (const auto& term : job.spec.dependencies.terms) {
        // `settle_terms` closes terms, and leaves them filed.
        if ((present && !is_open(term)) || term.kind == Dependency::Kind::Promised) continue;
        if (term.kind == Dependency::Kind::Singleton) {
            mark(singletons_, {job.spec.name, job.array_id, job.id}, present);
            continue;
        }
        mark(dependents_, {term.job, job.id}, present);
        if (term.task || !is_plain(term))
            mark(task_dependents_, {term.job, term.pairs_tasks() && term.whole_array ? job.task : term.task, job.id},
                 present);
        if (term.count) mark(counting_, {term.job, job.id}, present);
        if (term.due) mark(alarms_, {*term.due, job.id}, present);
    }
    long_lists_.erase(job.id);
    if (auto list = present ? long_list_of(job.spec.dependencies) : std::nullopt)
        long_lists_[job.id] = std::move(*list);
}

bool Queue::settle_terms(JobId waiting, const Job& changed,
                         const std::function<Dependency::Verdict(const Job&, Dependency)>& judge) {
    const auto found = long_lists_.find(waiting);
    if (found == long_lists_.end()) return false;
    auto& [undecisive, open] = found->second;
    auto& job = *jobs_.at(waiting).job;
    const auto settle = [&](JobId id, std::optional<TaskIndex> first_task, std::optional<TaskIndex> last_task) {
        for (auto entry = open.lower_bound({id, first_task, 0});
             entry != open.end() && std::get<0>(*entry) == id && std::get<1>(*entry) <= last_task;) {
            auto& term = job.spec.dependencies.terms[std::get<2>(*entry)];
            const auto verdict = judge(job, term);
            if (verdict == Dependency::Verdict::Waiting) {
                ++entry;
                continue;
            }
            if (verdict != undecisive || open.size() <= short_list) return false;
            term.verdict = verdict;
            entry = open.erase(entry);
        }
        return true;
    };
    if (!changed.task)
        return settle(changed.id, {}, limits::array_size) && settle(changed.array_id, {}, limits::array_size);
    return settle(changed.id, {}, {}) && settle(changed.array_id, {}, {}) &&
           settle(changed.array_id, changed.task, changed.task);
}

void Queue::index(const Job& job, bool present) {
    const auto count = [&](std::uint32_t& sum) { sum = present ? sum + job.job_count() : sum - job.job_count(); };
    auto& family = families_[job.array_id];
    family.is_array = job.array.has_value();
    mark(family.members, job.id, present);
    if (job.is_foreign()) mark(foreign_, job.id, present);
    else mark(names_, {job.spec.name, job.array_id, job.id}, present);
    if (job.is_sent()) mark(sent_, {job.handover.name, job.folded.empty(), job.id}, present);
    if (!job.is_foreign() && (job.is_queued() || is_active(job.state)))
        mark(busy_names_, {job.spec.name, job.array_id, job.id}, present);
    if (is_active(job.state)) {
        if (!job.is_sent()) mark(placed_, job.id, present);
        count(family.active);
        if (job.state == State::Suspended) count(family.suspended);
    } else {
        count(job.held() ? family.held : family.pending);
        index_waiting(job, present);
    }
}

void Queue::put(Job job) {
    const auto id = job.id;
    const auto* const old = find(id);
    if (old != nullptr) index(*old, false);
    packable_.erase(id);
    auto& family = families_[job.array_id];
    if (old == nullptr && job.restarts > 0) family.finished.reset(); // it may have been counted
    if (is_finished(job.state)) {
        jobs_.erase(id);
        if (family.finished) family.finished->add(job);
        if (family.members.empty()) families_.erase(job.array_id);
        return;
    }
    if (job.state == State::Pending && !job.array && job.spec.backend().is_local &&
        job.spec.dependencies.terms.size() <= short_list)
        packable_.insert(id);
    auto& stored = jobs_[id].job;
    if (stored) *stored = std::move(job);
    else stored = std::make_unique<Job>(std::move(job));
    index(*stored, true);
}

void Queue::pack() {

    // The oldest stay as they are, since the scheduler looks at them again and again.
    while (packable_.size() > most_unpacked) {
        auto& entry = jobs_.at(packable_.extract(std::prev(packable_.end())).value());
        entry = {.packed = protocol::encode(*entry.job), .reason = entry.job->reason};
        entry.packed.shrink_to_fit();
    }
}

const Job& Queue::unpack(JobId id, Entry& entry) const {
    if (!entry.job) {
        entry.job = std::make_unique<Job>(protocol::decode<Job>(std::exchange(entry.packed, {})).value_or(Job{}));
        packable_.insert(id);
    }
    return *entry.job;
}

void Queue::visit(const std::function<void(const Job&)>& on_job,
                  const std::function<void(JobId, std::string_view, Reason)>& on_packed) const {
    for (const auto& [id, entry] : jobs_) {
        if (entry.job) on_job(*entry.job);
        else if (on_packed) on_packed(id, entry.packed, entry.reason);
        else on_job(protocol::decode<Job>(entry.packed).value_or(Job{}));
    }
}

const Job* Queue::find(JobId id) const {
    const auto found = jobs_.find(id);
    return found == jobs_.end() ? nullptr : &unpack(id, found->second);
}

std::vector<JobId> Queue::find(const JobRef& ref) const {
    std::vector<JobId> ids;
    if (const auto* its_family = family(ref.id)) {
        for (const auto id : its_family->members) {
            if (ref.covers(at(id))) ids.push_back(id);
        }
    } else if (const auto* job = find(ref.id); job != nullptr && ref.covers(*job)) {
        ids.push_back(ref.id);
    }
    return ids;
}

const Queue::Family* Queue::family(JobId array_id) const {
    const auto found = families_.find(array_id);
    return found == families_.end() ? nullptr : &found->second;
}

std::vector<const Job*> Queue::all_of(const std::set<JobId>& ids) const {
    std::vector<const Job*> jobs;
    jobs.reserve(ids.size());
    for (const auto id : ids) jobs.push_back(&at(id));
    return jobs;
}

std::vector<JobId> Queue::sent(std::string_view name) const {
    std::vector<JobId> ids;
    for (auto entry = sent_.lower_bound({name, false, JobId{}}); entry != sent_.end() && std::get<0>(*entry) == name;
         ++entry)
        ids.push_back(std::get<2>(*entry));
    return ids;
}

const Job* Queue::member(std::string_view name, JobId id, TaskIndex member) const {
    if (sent_.contains({name, true, id})) return find(id);
    for (auto entry = sent_.lower_bound({name, false, JobId{}}); entry != sent_.lower_bound({name, true, JobId{}});
         ++entry) {
        if (const auto& job = at(std::get<2>(*entry)); job.folded.contains(member)) return &job;
    }
    return nullptr;
}

bool Queue::has_busy_namesake(const Job& job) const {
    for (auto entry = busy_names_.lower_bound({job.spec.name, JobId{}, JobId{}});
         entry != busy_names_.end() && std::get<0>(*entry) == job.spec.name; ++entry) {
        if (std::get<1>(*entry) != job.array_id) return true;
    }
    return false;
}

std::vector<JobId> Queue::namesakes_before(const Job& job) const {
    std::vector<JobId> ids;
    std::optional<JobId> singleton;
    const auto first = names_.lower_bound({job.spec.name, JobId{}, JobId{}});
    for (auto entry = names_.lower_bound({job.spec.name, job.array_id, JobId{}}); entry != first;) {
        const auto& other = at(std::get<2>(*--entry));
        if (singleton.value_or(other.array_id) != other.array_id) break;
        ids.push_back(other.id);
        const auto& dependencies = other.spec.dependencies;
        if (!dependencies.any &&
            std::ranges::contains(dependencies.terms, Dependency::Kind::Singleton, &Dependency::kind))
            singleton = other.array_id;
    }
    return ids;
}

bool Queue::is_throttled(const Job& job) const {
    return job.array && job.array->throttle != 0 && families_.at(job.array_id).active >= job.array->throttle;
}

std::vector<JobId> Queue::dependents(JobId id) const { return filed_under(dependents_, id); }

std::vector<JobId> Queue::dependents_of_task(JobId array_id, TaskIndex task) const {
    std::vector<JobId> ids;
    for (const auto key : {std::optional<TaskIndex>(), std::optional(task)}) {
        for (auto entry = task_dependents_.lower_bound({array_id, key, JobId{}});
             entry != task_dependents_.end() && std::get<0>(*entry) == array_id && std::get<1>(*entry) == key; ++entry)
            ids.push_back(std::get<2>(*entry));
    }
    return ids;
}

std::vector<JobId> Queue::next_singletons(const std::string& name, JobId array_id) const {
    std::vector<JobId> ids;
    const auto first = singletons_.lower_bound({name, array_id, JobId{}});
    for (auto entry = first;
         entry != singletons_.end() && std::get<0>(*entry) == name && std::get<1>(*entry) == std::get<1>(*first);
         ++entry)
        ids.push_back(std::get<2>(*entry));
    return ids;
}

std::vector<JobId> Queue::counting(JobId id) const { return filed_under(counting_, id); }

std::optional<JobId> Queue::first_named(const std::string& name) const {
    const auto first = names_.lower_bound({name, JobId{}, JobId{}});
    if (first == names_.end() || std::get<0>(*first) != name) return std::nullopt;
    return std::get<1>(*first);
}

std::optional<Instant> Queue::next_alarm() const {
    return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

std::vector<JobId> Queue::alarms_due(Instant now) const {
    std::vector<JobId> ids;
    for (auto alarm = alarms_.begin(); alarm != alarms_.end() && alarm->first <= now; ++alarm)
        ids.push_back(alarm->second);
    return ids;
}

} // namespace stint::controller
