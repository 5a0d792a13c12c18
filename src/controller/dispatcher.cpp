#include "controller/dispatcher.hpp"

#include "controller/admission.hpp"
#include "controller/cloud_admission.hpp"
#include "controller/grid.hpp"
#include "controller/payload.hpp"
#include "controller/power_advice.hpp"
#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "core/overloaded.hpp"
#include "engines/remote/exports.hpp"
#include "engines/remote/packing.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

// How many waiting jobs a pass looks past for one that fits, so that a long queue stays cheap.
constexpr int backfill_depth = 1000;

ArrayShape shape_of(const TaskSet& tasks, std::uint32_t throttle) {
    return {tasks.size(), tasks.front(), tasks.back(), tasks.ranges.size() == 1 ? tasks.ranges[0].step : 1, throttle};
}

void spread_over_logical_nodes(JobSpec& spec, const Node& node) {
    auto& resources = spec.resources;
    engines::remote::spread(resources, {.cpus = node.cpus, .gpus = node.gpus, .memory = node.memory});
    const auto named = static_cast<std::uint32_t>(expand_hosts(spec.required_nodes).value_or(Words{}).size());
    if (!resources.exact_nodes && spec.dialect == Dialect::Slurm)
        resources.nodes = std::max(resources.nodes, std::min(named, resources.tasks.value_or(named)));
}

} // namespace

Result<> Dispatcher::resume() {
    TRY(book_->load());
    for (const auto* job : book_->queue().active()) engine_->adopt(*job);
    return {};
}

Result<protocol::Accepted> Dispatcher::admit_job(Job& job) {
    auto& spec = job.spec;
    const auto* const cloud = clouds_->engine_of(spec.cloud);
    const auto partitions = cloud != nullptr ? partitions_of(cloud->site(), config_->of(spec)) : engine_->layout();
    protocol::Accepted accepted{
        .set_aside = TRY(admit(spec, *config_, partitions)), .cluster = spec.cluster, .is_remote = spec.is_remote()};
    accepted.partition = spec.partition;
    const auto& partition = *std::ranges::find(partitions, spec.partition, &Partition::name);
    if (spec.is_remote() && partition.service != spec.cloud.service)
        return fail(Fault::Refused, "A job cannot be moved between Azure ML and a Batch pool: submit it again");
    if (spec.is_remote()) engines::remote::spread(spec.resources, partition.machine);
    else if (partition.nodes.size() > 1) spread_over_logical_nodes(spec, partition.nodes[0]);
    if (auto fits = spec.is_remote() ? engines::remote::check_fit(partition, spec) : engine_->check(spec); !fits) {
        if (!job.held()) return std::unexpected(fits.error());
        accepted.set_aside.push_back(fits.error()); // as in Slurm: it can be changed before it is released
    }
    if (spec.is_remote() && partition.service != Service::Slurm)
        TRY(quote(job, partition, config_->of(spec), accepted));
    TRY(book_->judge().admit(job));
    return accepted;
}

// For a dry run.
Result<> Dispatcher::foresee(const Job& job, protocol::Accepted& accepted, Instant now) {
    accepted.id = JobId{std::to_underlying(TRY(book_->ledger().last_id())) + 1};
    accepted.start = job.spec.is_remote() ? now : engine_->plan(book_->queue().active(), now)->room_at(job.spec);
    if (accepted.start) accepted.start = std::max(*accepted.start, job.spec.begin.value_or(now));
    if (job.spec.is_remote()) {
        accepted.cpus = job.cpus();
        accepted.node = job.spec.partition;
    } else if (const auto placement = engine_->plan({}, now)->place(job.spec)) {
        accepted.cpus = static_cast<std::uint32_t>(placement->cpus.size());
        accepted.node = placement->node;
    }
    return {};
}

Result<protocol::Accepted> Dispatcher::submit(const protocol::Submit& request, const Target& target, Instant now,
                                              std::vector<protocol::Notice>& notices) {
    TRY(config_->health());
    const bool is_remote = target.engine != nullptr;
    if (const auto id = TRY(book_->ledger().submitted_as(request.token))) {
        const auto earlier = TRY(book_->ledger().find({.id = *id}));
        return protocol::Accepted{.id = *id,
                                  .partition = earlier.empty() ? "" : earlier[0].spec.partition,
                                  .cluster = target.cluster,
                                  .is_remote = is_remote};
    }
    const auto& settings = config_->settings().of(target.cluster);
    for (const auto* hook : {&settings.prolog, &settings.epilog}) TRY(read_hook(*hook));

    Job job{.folded = request.tasks, .spec = request.spec, .submitted = now};
    job.spec.cluster = target.cluster;
    TRY(is_remote ? tie_to_cloud(job.spec, request, target, settings) : keep_local(job.spec));
    if (is_remote && !request.names_time_limit && !job.spec.deadline) job.spec.time_limit = settings.default_time;
    if (request.hold && !request.dry_run) job.hold = Reason::HeldByUser;
    if (!request.tasks.empty()) job.array = shape_of(request.tasks, request.throttle);
    auto accepted = TRY(admit_job(job));
    if (job.spec.time_limit && latest_start(job).value_or(now) < now) {
        return fail(Fault::BadTimeLimit, "the job cannot end before its deadline");
    }
    notices = power_notices(job, target, now);
    const bool is_rented = is_remote && job.spec.cloud.service != Service::Slurm;
    if (is_rented) std::ranges::move(pool_notices(job.spec, target), std::back_inserter(notices));
    auto exported = is_rented ? request.inheritance : Inheritance{};
    accepted.withheld = engines::remote::withhold(exported, request.named_variables, job.spec);
    job.spec.cloud.withheld = engines::remote::mentioned_in(request.script, accepted.withheld);
    if (!job.spec.cloud.withheld.empty())
        notices.push_back({protocol::withheld_warning(job.spec.cloud.withheld), true});
    if (request.dry_run) return foresee(job, accepted, now).transform([&] { return accepted; });
    if (!is_remote && !engine_->can_give(request.inheritance) && !request.has_lent_launcher)
        return fail(Fault::NeedsLauncher, "the controller has lower limits than this shell");
    job.inheritance = TRY(spool_->store(is_rented ? exported : request.inheritance));
    accepted.id = job.id = job.array_id = book_->new_id();
    book_->ledger().save_submission(job, request.token, request.script);
    book_->enter(std::move(job), now);
    return accepted;
}

protocol::Refusals Dispatcher::control(const protocol::Control& request, const Target& target, Instant now) {
    protocol::Refusals refusals;
    for (const auto& ref : request.jobs) {
        const auto done = control_one(ref, request.action, target, now);
        refusals.by_job.push_back(done ? std::nullopt : std::optional(done.error()));
    }
    return refusals;
}

// Succeeds if it does for any of the records that `ref` covers.
Result<> Dispatcher::control_one(const JobRef& ref, const protocol::Action& action, const Target& target, Instant now) {
    std::vector<Job> jobs;
    for (const auto id : book_->queue().find(ref)) jobs.push_back(*book_->queue().find(id));
    const auto* event = std::get_if<Event>(&action);
    if (jobs.empty() || (event != nullptr && std::holds_alternative<event::Requeue>(*event))) {
        jobs = TRY(book_->ledger().find(ref));
        std::erase_if(jobs, [&](const Job& job) {
            return job.ended && (now - *job.ended > limits::finished_job_age || !spool_->has(job.inheritance));
        });
    }
    Result<> result = fail(Fault::UnknownJob, "there is no such job");
    for (auto& job : jobs) {
        // Acting on one record can split or end another, so each is taken as it is now.
        if (const auto* current = book_->queue().find(job.id)) job = *current;
        // It is nobody's here, so it is cancelled in the name of whoever asks.
        if (job.is_stranger() && target.engine != nullptr && target.workspace == job.spec.cloud.workspace)
            job.spec.cloud.identity = target.engine->site().identity;
        auto done =
            event != nullptr ? apply(std::move(job), ref, *event, now) : send(job, std::get<protocol::Signal>(action));
        if (!result) result = std::move(done);
    }
    return result;
}

Result<> Dispatcher::apply(Job job, const JobRef& ref, const Event& event, Instant now) {
    const bool was_folded = job.state == State::Pending && !job.folded.empty();
    if (std::holds_alternative<event::Suspend>(event)) TRY(check_agent(job, *clouds_));
    job = TRY(advance(std::move(job), event, now));
    const bool is_admitted_anew = std::holds_alternative<event::Update>(event) && job.state == State::Pending;
    if (is_admitted_anew) TRY(admit_job(job));
    if (was_folded && !ref.tasks.empty()) {
        auto part =
            ref.tasks.size() == 1 ? book_->single_out(job.id, ref.tasks.front()) : book_->split(job.id, ref.tasks);
        job.id = part.id;
        job.task = part.task;
        job.folded = std::move(part.folded);
    }
    if (is_active(job.state) && !job.spec.is_remote()) effects_.emplace_back(Direct{job.id});
    if (is_admitted_anew) book_->enter(std::move(job), now);
    else record(std::move(job), now);
    return {};
}

Result<> Dispatcher::send(const Job& job, const protocol::Signal& signal) {
    if (job.state == State::Pending) return fail(Fault::StillPending, "the job has not started");
    if (!is_active(job.state) || job.completion) return fail(Fault::AlreadyFinished, "the job has already finished");
    if (job.is_stranger()) return fail(Fault::Refused, "A job that was submitted by other means can only be cancelled");
    TRY(check_agent(job, *clouds_));
    if (job.spec.is_remote()) { // word of a new step may not have come yet
        remote_signals_.emplace_back(job, signal);
        return {};
    }
    if (signal.step) {
        const auto steps = TRY(book_->ledger().steps(job));
        const auto step = std::ranges::find(steps, *signal.step, &Step::id);
        if (step == steps.end() || step->ended) return fail(Fault::UnknownJob, "no such step is running");
    }
    effects_.emplace_back(Send{job.id, signal});
    return {};
}

void Dispatcher::record(Job job, Instant now) {
    spool_->touch(job.inheritance);
    if (job.state == State::Requeued) {
        book_->ledger().save_earlier_run(job);
        job = advance(job, event::Restart{config_->of(job.spec).requeue_delay}, now).value_or(job);
    }
    book_->store(std::move(job), now);
}

void Dispatcher::take_profile(Job& job, const Profile& profile) {
    auto& ledger = book_->ledger();
    const bool is_alone = job.placement.hosts.size() <= 1;
    // A job that is over within a second has nothing to draw, and there may be millions of them.
    if (!is_alone || !profile.points.empty()) ledger.save_profile(job, profile);
    job.energy.reset();
    if (is_alone) job.energy = profile.energy;
    else
        for (const auto& of_host : ledger.or_spoil(ledger.profiles(job))) add_to(job.energy, of_host.energy);
    const auto* site = job.spec.is_remote() ? clouds_->site(job.spec.cloud.workspace) : nullptr;
    if (job.energy) job.energy->grid = grid_of(config_->of(job.spec), site != nullptr ? site->region : "");
}

void Dispatcher::take_report(const engines::RunReport& report, Instant now) {
    const auto* job = book_->queue().find(report.run.job);
    if (job == nullptr || engines::RunId::of(*job) != report.run || !is_active(job->state)) return;
    for (const auto& step : report.steps) book_->ledger().save_step(*job, step);
    auto changed = *job;
    if (report.profile) take_profile(changed, *report.profile);
    if (report.never_began && !job->stop) {
        to_launch_.push_back(job->id);
    } else if (report.outcome || report.never_began) {
        effects_.emplace_back(Forget{report.run});
        end(changed, report.outcome.value_or(Outcome{.ended = now}), now);
    } else if (report.profile) {
        book_->store(std::move(changed), now);
    }
}

void Dispatcher::end(const Job& job, const Outcome& outcome, Instant now) {
    auto ended = advance(job, event::End{outcome}, now).value_or(job);
    for (auto& step : book_->ledger().or_spoil(book_->ledger().steps(ended))) {
        if (step.ended) continue; // otherwise its agent never said
        step.state = State::Cancelled;
        step.ended = ended.ended;
        book_->ledger().save_step(ended, step);
    }
    record(std::move(ended), now);
}

void Dispatcher::take_reports(Instant now) {
    std::ranges::move(engine_->collect(), std::back_inserter(reports_));
    for (const auto& report : reports_) take_report(report, now);
}

void Dispatcher::start_ready_jobs(Instant now) {
    const auto& queue = book_->queue();
    if (queue.ready().empty()) return;
    const auto planner = engine_->plan(queue.active(), now);
    int passed_over = 0;
    for (auto next = queue.ready().begin();
         next != queue.ready().end() && !planner->is_full() && passed_over < backfill_depth;) {
        const auto rank = *next;
        const auto& waiting = *queue.find(rank.id);
        const bool throttled = queue.is_throttled(waiting);
        auto placement = throttled ? std::nullopt : planner->place(waiting.spec);
        if (!placement) {
            passed_over += throttled ? 0 : 1;
            ++next;
            continue;
        }
        auto job = waiting.folded.empty() ? waiting : book_->single_out(waiting.id, waiting.folded.front());
        if (auto started = advance(std::move(job), event::Start{std::move(*placement)}, now)) {
            if (started->spec.is_batch()) book_->ledger().save_step(*started, script_step(*started));
            to_launch_.push_back(started->id);
            book_->store(std::move(*started), now);
        }
        next = queue.ready().lower_bound(rank);
    }
}

void Dispatcher::schedule(Instant now) {
    book_->settle(now);
    // A start can free a job that waits for it, so go round until nothing starts.
    for (auto started = std::string::npos; config_->health() && started != to_launch_.size(); book_->settle(now)) {
        started = to_launch_.size();
        start_ready_jobs(now);
    }
}

std::vector<Dispatcher::Launch> Dispatcher::load_launches() {
    std::vector<Launch> launches;
    for (const auto id : std::exchange(to_launch_, {})) {
        const auto* job = book_->queue().find(id);
        if (job == nullptr || !is_active(job->state)) continue;
        launches.push_back(
            {engines::RunId::of(*job), load_payload(*job, book_->ledger(), *spool_, config_->of(job->spec))});
        if (job->state != State::Running) effects_.emplace_back(Direct{id});
    }
    return launches;
}

Result<> Dispatcher::commit() {
    auto launches = load_launches();
    const auto effects = std::exchange(effects_, {});
    const auto prepare = [&] {
        for (auto& [run, payload] : launches) {
            if (payload) engine_->prepare(*book_->queue().find(run.job), std::move(*payload));
        }
    };
    if (auto committed = book_->ledger().commit(launches.empty() ? nullptr : std::function(prepare)); !committed) {
        for (const auto& launch : launches) engine_->forget(launch.run);
        TRY(book_->load());
        return committed;
    }
    reports_.clear();
    for (const auto& [run, payload] : launches) {
        if (payload) engine_->begin(run);
        else
            reports_.push_back(
                {.run = run,
                 .outcome = Outcome{.exit = {.code = 1}, .ended = os::now(), .note = payload.error().what}});
    }
    for (const auto& effect : effects) perform(effect);
    return {};
}

void Dispatcher::perform(const Effect& effect) {
    const auto with_job = [&](JobId id, const auto& act) {
        if (const auto* job = book_->queue().find(id); job != nullptr && is_active(job->state)) act(*job);
    };
    std::visit(
        Overloaded{
            [&](const Forget& forget) { engine_->forget(forget.run); },
            [&](const Direct& direct) { with_job(direct.id, [&](const Job& job) { engine_->direct(job); }); },
            [&](const Send& send) { with_job(send.id, [&](const Job& job) { engine_->signal(job, send.signal); }); }},
        effect);
}

} // namespace stint::controller
