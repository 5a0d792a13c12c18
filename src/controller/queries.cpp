#include "controller/queries.hpp"

#include "controller/admission.hpp"
#include "controller/costs.hpp"
#include "core/limits.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::controller {
namespace {

constexpr std::size_t part_bytes = 48U << 10U;
// Long enough for the first job to upload the agent.
constexpr auto handover_patience = Seconds(30);

std::unexpected<Error> unknown_job() { return fail(Fault::UnknownJob, "there is no such job"); }

} // namespace

std::optional<JobId> Queries::first_in_line() const {
    const auto& queue = book_->queue();
    for (const auto& rank : queue.ready()) {
        if (!queue.is_throttled(*queue.find(rank.id))) return rank.id;
    }
    return std::nullopt;
}

Reason Queries::shown_reason(const Job& job, std::optional<JobId> first) const {
    if (job.state != State::Pending || job.reason != Reason::None) return job.reason;
    if (book_->queue().is_throttled(job)) return Reason::ArrayThrottle;
    return job.id == first ? Reason::Resources : Reason::Priority;
}

Job Queries::explained(Job job) const {
    const auto* const engine = sources_->clouds->engine_of(job.spec.cloud);
    if (is_finished(job.state) || job.reason != Reason::None) return job;
    if (engine == nullptr || !engine->has_login()) {
        job.reason = Reason::NeedsLogin;
    } else if (job.state == State::Pending) {
        const auto delay = job.is_stranger() ? Error{Fault::Input, job.note} : engine->delay_of(job);
        job.note = delay.what;
        job.reason = delay.fault == Fault::NeedsLogin    ? Reason::NeedsLogin
                     : delay.fault == Fault::Unreachable ? Reason::EngineUnreachable
                     : book_->queue().is_throttled(job)  ? Reason::ArrayThrottle
                                                         : Reason::Resources;
    }
    return job;
}

Queries::Answer Queries::operator()(const protocol::ListJobs& request) const {
    const auto& queue = book_->queue();
    const auto first = first_in_line();
    const auto since = os::now() - limits::finished_job_age;
    protocol::PackedJobs packed;
    // Each job is followed by its reason, which spares a copy of it.
    const auto end_with = [&](Reason reason) {
        protocol::encode_to(packed.bytes, reason);
        if (packed.bytes.size() < part_bytes) return;
        channel_->send(protocol::Reply(protocol::PackedJobs{packed.bytes, true}));
        packed.bytes.clear();
    };
    const auto add = [&](const Job& job) {
        if (request.jobs.empty() && !passage_->target.lists(job)) return;
        const auto remote = job.spec.is_remote() ? std::optional(explained(job)) : std::nullopt;
        protocol::encode_to(packed.bytes, remote ? *remote : job);
        end_with(remote ? remote->reason : shown_reason(job, first));
    };
    if (request.jobs.empty()) {
        queue.visit(add, [&](JobId id, std::string_view bytes, Reason reason) {
            if (!passage_->target.all && !passage_->target.workspace.empty()) return;
            packed.bytes += bytes;
            end_with(reason != Reason::None ? reason : id == first ? Reason::Resources : Reason::Priority);
        });
        if (request.with_recent) TRY(book_->ledger().visit_finished_since(since, add));
        return packed;
    }
    std::set<JobId> listed;
    for (const auto& ref : request.jobs) {
        for (const auto id : queue.find(ref)) {
            if (listed.insert(id).second) add(*queue.find(id));
        }
        if (!request.with_recent) continue;
        for (const auto& job : TRY(book_->ledger().find(ref))) {
            if (job.ended >= since && listed.insert(job.id).second) add(job);
        }
    }
    // Slurm tells a job that has left the queue from an id that never was, when asked about one.
    if (request.jobs.size() == 1 &&
        (request.jobs[0].id > TRY(book_->ledger().last_id()) || request.jobs[0].id == JobId{})) {
        return unknown_job();
    }
    return packed;
}

Queries::Answer Queries::operator()(const protocol::History& request) const {
    auto page = TRY(book_->ledger().history(request));
    if (request.jobs.empty())
        std::erase_if(page.runs, [&](const protocol::Run& run) { return !passage_->target.lists(run.job); });
    if (const auto priced = add_costs(page.runs, *sources_); !priced)
        channel_->send(protocol::Reply(protocol::Notice{"costs are left out: " + priced.error().what, true}));
    return page;
}

Result<Job> Queries::job_with_id(JobId id) const {
    if (const auto* job = book_->queue().find(id)) return *job;
    auto jobs = TRY(book_->ledger().find({.id = id}));
    const auto own = std::ranges::find(jobs, id, &Job::id);
    if (own == jobs.end()) return unknown_job();
    return std::move(*own);
}

Queries::Answer Queries::operator()(const protocol::AwaitStart& request) const {
    auto job = TRY(job_with_id(request.id));
    if (job.state == State::Pending && request.patient) return std::nullopt;
    return job;
}

Queries::Answer Queries::operator()(const protocol::AwaitHandover& request) const {
    auto job = explained(TRY(job_with_id(request.id)));
    if (job.state != State::Pending || job.reason != Reason::Resources || !job.is_sent()) return job;
    const auto* const engine = sources_->clouds->engine_of(job.spec.cloud);
    const auto* const flight = engine->find_flight(job.handover.name);
    if (flight == nullptr || flight->accepted) return job;
    const bool is_put_off = engine->delay_of(job).fault == Fault::Busy;
    // An instance that is stopping soon has, but a quota may stay full for days.
    if (os::tick() < passage_->asked + handover_patience && !(is_put_off && flight->pool)) return std::nullopt;
    job.reason = Reason::EngineUnreachable;
    if (!is_put_off) job.note = fmt("{} is slow to answer", name_of(job.spec.cloud.service));
    return job;
}

Queries::Answer Queries::operator()(const protocol::Locate& request) const {
    return TRY(job_with_id(TRY(book_->ledger().named(request.name)).value_or(JobId{})));
}

Queries::Answer Queries::operator()(const protocol::AwaitEnd& request) const {
    if (book_->queue().family(request.id) != nullptr) return std::nullopt;
    protocol::Verdict verdict;
    for (protocol::History query{.jobs = {{.id = request.id}}, .with_steps = false};;) {
        const auto page = TRY(book_->ledger().history(query));
        for (const auto& [job, steps] : page.runs) {
            if (job.state != State::Completed) verdict.state = job.state;
            if (job.exit.code > verdict.exit.code || verdict.exit.ok()) verdict.exit = job.exit;
        }
        if (!page.next) return verdict;
        query.after = page.next;
    }
}

Queries::Answer Queries::operator()(protocol::AwaitCondition& request) const {
    const auto verdict = TRY(book_->judge().follow(request.condition, os::now()));
    if (verdict == Dependency::Verdict::Waiting) return std::nullopt;
    return protocol::Judgement{verdict};
}

Queries::Answer Queries::operator()(const protocol::GetScript& request) const {
    auto text = TRY(book_->ledger().script(request.array_id));
    if (!text && !TRY(book_->ledger().standing(request.array_id, std::nullopt)).exists) return unknown_job();
    return protocol::Script{std::move(text).value_or("")}; // it has been pruned
}

Queries::Answer Queries::operator()(const protocol::GetProfiles& request) const {
    return protocol::Profiles{TRY(book_->ledger().profiles({.id = request.id, .restarts = request.restarts}))};
}

// The gate has waited for it.
Queries::Answer Queries::operator()(const protocol::Fetch& /*request*/) const {
    return TRY(passage_->transfer->fetched.value_or(unknown_job()));
}

Queries::Answer Queries::operator()(const protocol::Describe& /*request*/) const {
    TRY(sources_->config->health());
    const auto& target = passage_->target;
    const auto* const site = target.engine != nullptr && !target.engine->site().partitions.empty()
                                 ? &target.engine->site()
                                 : sources_->clouds->site(target.workspace);
    Cluster cluster{target.cluster, {}, settings().kill_wait, settings().prolog, settings().epilog};
    if (site != nullptr) cluster.partitions = partitions_of(*site, settings());
    if (target.workspace.empty()) cluster.partitions = sources_->engine->partitions(book_->queue().active());
    return cluster;
}

Queries::Answer Queries::operator()(const protocol::ListAccounts& /*request*/) const {
    Words names{default_account(settings())};
    for (const auto& list : {settings().accounts, TRY(book_->ledger().accounts())}) {
        std::ranges::copy_if(list, std::back_inserter(names),
                             [&](const auto& name) { return !std::ranges::contains(names, name); });
    }
    std::set clusters{std::string(local_cluster), passage_->target.cluster};
    for (const auto& [name, cluster] : sources_->config->settings().clusters) clusters.insert(name);
    return protocol::Accounts{std::move(names), passage_->target.cluster, {clusters.begin(), clusters.end()}};
}

Queries::Answer Queries::operator()(const protocol::Status& /*request*/) const {
    protocol::Health health{.pid = getpid(), .started = sources_->started};
    book_->queue().visit(
        [&](const Job& job) { (is_active(job.state) ? health.running : health.pending) += job.job_count(); },
        [&](JobId, std::string_view, Reason) { ++health.pending; });
    return health;
}

} // namespace stint::controller
