// The dispatcher's turn: which jobs go to the engines, and the commit.
#include "controller/dispatcher.hpp"

#include "controller/budget.hpp"

namespace stint::controller {

Result<> Dispatcher::resume() {
    TRY(jobs_->load());
    TRY(engines_->resume());
    for (const auto& jobs : {jobs_->queue().placed(), jobs_->queue().foreign()}) {
        for (const auto* job : jobs) {
            if (auto* engine = engines_->of(job->spec)) engine->adopt(*job);
        }
    }
    return {};
}

void Dispatcher::follow_clock(const ClockMark& clock, Instant now) {
    clock_ = clock;
    auto& ledger = jobs_->ledger();
    for (const auto* placed : jobs_->queue().placed()) {
        if (Job bare{.clock = placed->clock}; placed->placement.boot != boot_ || !stint::follow_clock(bare, clock))
            continue;
        auto job = *placed;
        const auto shift = stint::follow_clock(job, clock).value_or(Duration{});
        for (auto& step : ledger.or_spoil(ledger.steps(job))) {
            step.started += shift;
            if (!step.ended) ledger.save_step(job, step);
        }
        jobs_->store(std::move(job), now);
    }
}

void Dispatcher::record(Job job, Instant now) {
    spool_->touch(job.inheritance);
    if (job.state == State::Requeued) {
        jobs_->ledger().save_earlier_run(job);
        job = advance(job, event::Restart{config_->of(job.spec).requeue_delay}, now).value_or(job);
    }
    jobs_->store(std::move(job), now);
}

bool Dispatcher::place(const Job& waiting, engines::Engine& engine, engines::Planner& planner, Instant now) {
    // Its first run was counted when it was submitted.
    if (waiting.restarts > 0 && !check_budget(waiting, *jobs_, *engines_, config_->of(waiting.spec), now)) return false;
    auto decision = planner.decide(waiting);
    Job job;
    Event event;
    if (auto* placement = std::get_if<Placement>(&decision)) {
        job = waiting.folded.empty() ? waiting : jobs_->single_out(waiting.id, waiting.folded.front());
        event = event::Start{std::move(*placement)};
    } else if (auto* queueing = std::get_if<engines::Queueing>(&decision)) {
        job = waiting.folded.empty() ? waiting : jobs_->split(waiting.id, queueing->tasks);
        Handover handover{
            .name = std::move(queueing->name), .longest = queueing->longest, .tasks = job.folded, .last_id = job.id};
        if (!job.folded.empty()) handover.first_id = jobs_->reserve_ids(job.folded.size() - 1);
        event = event::Send{std::move(handover)};
    } else {
        return false;
    }
    auto placed = advance(std::move(job), event, now);
    if (!placed) return false;
    if (placed->is_sent()) {
        jobs_->ledger().save_engine_name(*placed);
        jobs_->review_dependents_ahead(*placed);
    } else if (placed->spec.is_batch()) {
        jobs_->ledger().save_step(*placed, script_step(*placed));
    }
    if (!placed->is_sent()) placed->clock = clock_;
    engine.take(*placed);
    jobs_->store(std::move(*placed), now);
    return true;
}

bool Dispatcher::place_ready_jobs(const EngineKey& key, engines::Engine& engine, Instant now) {
    const auto& queue = jobs_->queue();
    const auto& ready = queue.ready(key);
    if (ready.empty()) return false;
    const auto planner = engine.plan(queue.placed(), now);
    bool any = false;
    for (auto next = ready.begin(); next != ready.end() && !planner->is_full();) {
        const auto rank = *next;
        const auto& waiting = *queue.find(rank.id);
        const bool is_placed = !queue.is_throttled(waiting) && place(waiting, engine, *planner, now);
        any = any || is_placed;
        if (planner->spare_cpus()) return backfill(rank, engine, *planner, now) || any;
        next = is_placed ? ready.lower_bound(rank) : ready.upper_bound(rank);
    }
    return any;
}

// Tries the jobs behind the waiting one in their order, but of each shape only until one cannot start. So a pass costs
// as much as there are shapes that have the CPUs, however long the queue.
bool Dispatcher::backfill(Queue::Rank waiting, engines::Engine& engine, engines::Planner& planner, Instant now) {
    const auto& queue = jobs_->queue();
    const auto& shapes = queue.ready_by_shape();
    std::map<Queue::Rank, Queue::Shape> firsts;
    const auto add_first = [&](Queue::Shape shape, Queue::Rank from, bool may_be_it) {
        const auto alike = shapes.find(shape);
        if (alike == shapes.end()) return;
        const auto first = may_be_it ? alike->second.lower_bound(from) : alike->second.upper_bound(from);
        if (first != alike->second.end()) firsts.emplace(*first, shape);
    };
    const auto spare = planner.spare_cpus();
    for (auto alike = shapes.begin(); alike != shapes.end() && alike->first.cpus <= spare; ++alike)
        add_first(alike->first, waiting, false);
    bool any = false;
    while (!firsts.empty() && !planner.is_full()) {
        const auto [rank, shape] = *firsts.begin();
        firsts.erase(firsts.begin());
        const auto* const job = queue.ready({}).contains(rank) ? queue.find(rank.id) : nullptr;
        if (job == nullptr || queue.is_throttled(*job)) {
            add_first(shape, rank, false);
        } else if (place(*job, engine, planner, now)) {
            any = true;
            add_first(shape, rank, true);
        }
    }
    return any;
}

void Dispatcher::schedule(Instant now) {
    jobs_->settle(now);
    // A start can free a job that waits for it, so go round until nothing starts.
    for (bool any = true; any && config_->health(); jobs_->settle(now)) {
        any = false;
        for (const auto& [key, engine] : engines_->all()) any = place_ready_jobs(key, *engine, now) || any;
        for (const auto id : jobs_->collect_ahead()) {
            const auto* const job = jobs_->queue().find(id);
            auto* const engine = job != nullptr && job->reason == Reason::Dependency && !job->is_sent()
                                     ? engines_->of(job->spec)
                                     : nullptr;
            if (engine == nullptr || !engine->check(job->spec)) continue;
            const auto planner = engine->plan({}, now);
            any = (!planner->is_full() && place(*job, *engine, *planner, now)) || any;
        }
    }
}

Result<> Dispatcher::commit() {
    const auto& engines = engines_->all();
    for (const auto& [key, engine] : engines) engine->save();
    for (const auto& [key, engine] : engines) engine->prepare();
    auto committed = jobs_->ledger().commit();
    const auto to_forget = std::exchange(to_forget_, {});
    const auto to_direct = std::exchange(to_direct_, {});
    const auto to_send = std::exchange(to_send_, {});
    const auto touched = jobs_->collect_touched();
    if (!committed) {
        for (const auto& [key, engine] : engines) engine->conclude(false);
        TRY(jobs_->load());
        return committed;
    }
    reports_.clear();
    for (const auto& [name, job] : touched) {
        if (auto* engine = engines_->of(job.spec)) engine->direct(job);
    }
    const auto with_job = [&](JobId id, const auto& act) {
        const auto* const job = jobs_->queue().find(id);
        if (auto* engine = job != nullptr && is_active(job->state) ? engines_->of(job->spec) : nullptr)
            act(*engine, *job);
    };
    for (const auto& [id, signal] : to_send)
        with_job(id, [&](auto& engine, const Job& job) { engine.signal(job, signal); });
    for (const auto& [key, engine] : engines) engine->conclude(true);
    for (const auto& [engine, run] : to_forget) engine->forget(run);
    for (const auto id : to_direct) with_job(id, [](auto& engine, const Job& job) { engine.direct(job); });
    return {};
}

} // namespace stint::controller
