#include "controller/queries.hpp"

#include "controller/admission.hpp"
#include "controller/budget.hpp"
#include "controller/costs.hpp"
#include "controller/machine_choice.hpp"
#include "core/containers.hpp"
#include "core/limits.hpp"
#include "protocol/codec.hpp"

#include "engines/local/backfill.hpp"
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
    const auto& queue = jobs_->queue();
    for (const auto& rank : queue.ready({})) {
        if (!queue.is_throttled(*queue.find(rank.id))) return rank.id;
    }
    return std::nullopt;
}

Reason Queries::shown_reason(const Job& job, std::optional<JobId> first) const {
    if (job.state != State::Pending || job.reason != Reason::None) return job.reason;
    if (jobs_->queue().is_throttled(job)) return Reason::ArrayThrottle;
    if (engines::local::waits_for_drained_node(sources_->engine->machine(), job.spec)) return Reason::NodeDrained;
    return job.id == first ? Reason::Resources : Reason::Priority;
}

Job Queries::explained(Job job) const {
    const auto* const engine = sources_->engines->remote_of(job.spec.cloud);
    if (engine != nullptr) job.web_page = engine->web_page_of(job);
    if (is_finished(job.state) || job.reason != Reason::None) return job;
    if (job.state == State::Pending && job.restarts > 0 && !job.is_sent()) {
        if (const auto allowed =
                check_budget(job, *jobs_, *sources_->engines, sources_->config->of(job.spec), os::now());
            !allowed) {
            std::tie(job.reason, job.note) = std::pair(Reason::OverBudget, allowed.error().what);
            return job;
        }
    }
    if (engine == nullptr || !engine->has_login()) {
        job.reason = Reason::NeedsLogin;
    } else if (job.state == State::Pending) {
        const auto delay = job.is_foreign() ? Error{Fault::Input, job.note} : engine->delay_of(job);
        job.note = delay.what;
        job.reason = delay.fault == Fault::NeedsLogin      ? Reason::NeedsLogin
                     : delay.fault == Fault::Unreachable   ? Reason::EngineUnreachable
                     : delay.fault == Fault::BuildingImage ? Reason::BuildingImage
                     : jobs_->queue().is_throttled(job)    ? Reason::ArrayThrottle
                                                           : Reason::Resources;
    }
    return job;
}

Queries::Answer Queries::operator()(const protocol::ListJobs& request) const {
    const auto& queue = jobs_->queue();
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
        if (request.jobs.empty() ? !context_->target.lists(job) : !context_->target.reaches(job)) return;
        const auto remote = job.spec.backend().is_local ? std::nullopt : std::optional(explained(job));
        protocol::encode_to(packed.bytes, remote ? *remote : job);
        end_with(remote ? remote->reason : shown_reason(job, first));
    };
    if (request.jobs.empty()) {
        const auto add_packed = [&](JobId id, std::string_view bytes, Reason reason) {
            if (!context_->target.all && !context_->target.workspace.empty()) return;
            packed.bytes += bytes;
            end_with(reason != Reason::None ? reason : id == first ? Reason::Resources : Reason::Priority);
        };
        // Only a job's own record says whether a drain is in its way.
        if (sources_->engine->machine().drains.empty()) queue.visit(add, add_packed);
        else queue.visit(add);
        if (request.with_recent) TRY(jobs_->ledger().visit_finished_since(since, add));
        return packed;
    }
    std::set<JobId> listed;
    for (const auto& ref : request.jobs) {
        for (const auto id : queue.find(ref)) {
            if (listed.insert(id).second) add(*queue.find(id));
        }
        if (!request.with_recent) continue;
        for (const auto& job : TRY(jobs_->ledger().find(ref))) {
            if (job.ended >= since && listed.insert(job.id).second) add(job);
        }
    }
    // Slurm tells a job that has left the queue from an id that never was, when asked about one.
    if (request.jobs.size() == 1 &&
        (request.jobs[0].id > TRY(jobs_->ledger().last_id()) || request.jobs[0].id == JobId{}) &&
        !TRY(jobs_->ledger().standing(request.jobs[0].id, std::nullopt)).exists)
        return unknown_job();
    return packed;
}

Queries::Answer Queries::operator()(const protocol::History& request) const {
    auto page = TRY(jobs_->ledger().history(request));
    if (request.jobs.empty() || context_->target.is_from_node)
        std::erase_if(page.runs, [&](const protocol::Run& run) { return !context_->target.lists(run.job); });
    for (auto& run : request.jobs.empty() ? std::span<protocol::Run>() : page.runs) {
        if (const auto* site = sources_->engines->site(run.job.spec.cloud.workspace))
            run.cheaper = cheaper_size(run, site->sizes);
    }
    if (const auto priced = add_costs(page.runs, *sources_); !priced)
        channel_->send(protocol::Reply(protocol::Notice{"costs are left out: " + priced.error().what, true}));
    return page;
}

Result<Job> Queries::job_with_id(JobId id) const {
    if (const auto* job = jobs_->queue().find(id)) return *job;
    auto jobs = TRY(jobs_->ledger().find({.id = id}));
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
    const bool is_on_standby = job.reason == Reason::Dependency;
    if (job.state != State::Pending || !job.is_sent() || (job.reason != Reason::Resources && !is_on_standby))
        return job;
    auto& engine = *sources_->engines->remote_of(job.spec.cloud);
    if (engine.is_secured(job)) {
        const auto* const offer = engine.offer_of(job);
        const auto wait = offer != nullptr ? offer->record.longest_wait : Seconds{};
        if (is_on_standby &&
            (!wait || !job.spec.time_limit || *wait + *job.spec.time_limit > job.spec.backend().spare_time))
            job.note = "with the jobs before it, its time limit is more than a worker is sure to have";
        return job;
    }
    const auto delay = engine.delay_of(job);
    const auto* const partition = engine.partition(job.spec.partition);
    // An instance that is stopping soon has, but a quota may stay full for days.
    const bool is_put_off = delay.fault == Fault::Unreachable || delay.fault == Fault::NeedsLogin ||
                            (delay.fault == Fault::Busy && partition != nullptr && partition->pool);
    if (os::tick() < context_->asked + handover_patience && !is_put_off) return std::nullopt;
    job.reason = Reason::EngineUnreachable;
    job.note = engines::remote::is_passing(delay) ? delay.what : fmt("{} is slow to answer", job.spec.backend().name);
    return job;
}

Queries::Answer Queries::operator()(const protocol::Locate& request) const {
    auto job = TRY(job_with_id(TRY(jobs_->ledger().named(request.name)).value_or(JobId{})));
    if (!context_->target.reaches(job)) return unknown_job();
    return job;
}

Queries::Answer Queries::operator()(const protocol::OpenTunnel& request) const {
    auto job = TRY(job_with_id(request.id));
    auto* const engine = sources_->engines->remote_of(job.spec.cloud);
    if (!is_active(job.state) || job.completion) return fail(Fault::AlreadyFinished, "the job is not running");
    if (engine == nullptr) return job;
    const auto* const offer = engine->offer_of(job);
    if (offer == nullptr || !offer->record.has_claims || job.spec.backend().has_own_steps)
        return fail(Fault::System, fmt("the steps of job {} cannot be reached from outside it", to_string(job.id)));
    if (!TRY(engine->connect(context_->asked)) || !engine->open_tunnel(job)) return std::nullopt;
    return job;
}

Queries::Answer Queries::operator()(const protocol::ListWorkers& request) const {
    protocol::Workers workers{request.ended_since ? TRY(jobs_->ledger().workers_since(*request.ended_since))
                                                  : std::vector<protocol::WorkerUse>{}};
    for (const auto* engine : sources_->engines->remotes()) add_all(workers.all, engine->workers());
    const auto& target = context_->target;
    std::erase_if(workers.all, [&](const auto& worker) { return !target.all && worker.workspace != target.workspace; });
    return workers;
}

Queries::Answer Queries::operator()(const protocol::AwaitEnd& request) const {
    if (jobs_->queue().family(request.id) != nullptr) return std::nullopt;
    protocol::Verdict verdict;
    for (protocol::History query{.jobs = {{.id = request.id}}, .with_steps = false};;) {
        const auto page = TRY(jobs_->ledger().history(query));
        for (const auto& run : page.runs) verdict.add(run.job);
        if (!page.next) return verdict;
        query.after = page.next;
    }
}

Queries::Answer Queries::operator()(protocol::AwaitCondition& request) const {
    const auto verdict = TRY(jobs_->resolver().follow(request.condition, os::now()));
    if (verdict == Dependency::Verdict::Waiting) return std::nullopt;
    return protocol::Judgement{verdict};
}

Queries::Answer Queries::operator()(const protocol::GetScript& request) const {
    auto text = TRY(jobs_->ledger().script(request.array_id));
    if (!text && !TRY(jobs_->ledger().standing(request.array_id, std::nullopt)).exists) return unknown_job();
    return protocol::Script{std::move(text).value_or("")}; // it has been pruned
}

Queries::Answer Queries::operator()(const protocol::GetProfiles& request) const {
    return protocol::Profiles{TRY(jobs_->ledger().profiles({.id = request.id, .restarts = request.restarts}))};
}

// Its preparation has waited for it.
Queries::Answer Queries::operator()(const protocol::Fetch& /*request*/) const {
    return TRY(context_->transfer->fetched.value_or(unknown_job()));
}

Queries::Answer Queries::operator()(const protocol::Describe& /*request*/) const {
    TRY(sources_->config->health());
    const auto& target = context_->target;
    const auto* const site = target.engine != nullptr && !target.engine->site().partitions.empty()
                                 ? &target.engine->site()
                                 : sources_->engines->site(target.workspace);
    Cluster cluster{target.cluster, {}, settings().kill_wait, settings().prolog, settings().epilog};
    if (site != nullptr) cluster.partitions = partitions_of(*site, settings());
    if (target.workspace.empty()) cluster.partitions = sources_->engine->partitions(jobs_->queue().placed());
    return cluster;
}

Queries::Answer Queries::operator()(const protocol::ListAccounts& /*request*/) const {
    Words names{default_account(settings())};
    const auto used = TRY(jobs_->ledger().accounts());
    for (const auto& list : {settings().accounts, used}) {
        std::ranges::copy_if(list, std::back_inserter(names),
                             [&](const auto& name) { return !std::ranges::contains(names, name); });
    }
    std::set clusters{std::string(local_cluster), context_->target.cluster};
    for (const auto& [name, cluster] : sources_->config->settings().clusters) clusters.insert(name);
    if (context_->target.is_from_node) clusters = {context_->target.cluster};
    return protocol::Accounts{std::move(names), context_->target.cluster, {clusters.begin(), clusters.end()}};
}

Queries::Answer Queries::operator()(const protocol::Status& /*request*/) const {
    protocol::Health health{.pid = getpid(), .started = sources_->started};
    jobs_->queue().visit(
        [&](const Job& job) { (is_active(job.state) ? health.running : health.pending) += job.job_count(); },
        [&](JobId, std::string_view, Reason) { ++health.pending; });
    return health;
}

} // namespace stint::controller
