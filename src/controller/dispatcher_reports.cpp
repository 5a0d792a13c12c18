// What the engines report, made into changes of jobs.
#include "controller/dispatcher.hpp"
#include "controller/foreign_jobs.hpp"
#include "controller/grid.hpp"
#include "controller/stream_files.hpp"
#include "core/overloaded.hpp"

namespace stint::controller {
namespace {

using LossKind = engines::Loss::Kind;

StopCause cause_of(LossKind loss, const Job& job, Instant now) {
    switch (loss) {
    case LossKind::Preempted: return StopCause::Preempted;
    case LossKind::Evicted: return job.spec.requeue == Requeue::Never ? StopCause::Preempted : StopCause::Requeue;
    case LossKind::TimedOut: return StopCause::TimeLimit;
    case LossKind::OutOfMemory: return StopCause::OutOfMemory;
    case LossKind::Cancelled: break;
    default: return StopCause::NodeFailure;
    }
    // A service may have no other word for a job that it ends at its limit.
    const bool overran = job.spec.time_limit && job.run_time(now) >= *job.spec.time_limit;
    return overran ? StopCause::TimeLimit : StopCause::Cancelled;
}

bool has_last_word(const Job& job) { return job.completion && job.completion->serial; }

} // namespace

void Dispatcher::take_profile(Job& job, const Profile& profile) {
    auto& ledger = jobs_->ledger();
    const bool is_alone = job.placement.hosts.size() <= 1;
    // A job that is over within a second has nothing to draw, and there may be millions of them.
    if (!is_alone || !profile.points.empty()) ledger.save_profile(job, profile);
    job.energy.reset();
    if (is_alone) job.energy = profile.energy;
    else
        for (const auto& of_host : ledger.or_spoil(ledger.profiles(job))) add_to(job.energy, of_host.energy);
    const auto* site = engines_->site(job.spec.cloud.workspace);
    if (job.energy) job.energy->grid = grid_of(config_->of(job.spec), site != nullptr ? site->region : "");
}

void Dispatcher::end(const Job& job, const Outcome& outcome, Instant now) {
    if (!job.is_sent()) to_forget_.emplace_back(engines_->of(job.spec), engines::RunId::of(job));
    auto ended = advance(job, event::End{outcome}, now).value_or(job);
    for (auto& step : jobs_->ledger().or_spoil(jobs_->ledger().steps(ended))) {
        if (step.ended) continue; // otherwise its agent never said
        step.state = State::Cancelled;
        step.ended = ended.ended;
        jobs_->ledger().save_step(ended, step);
    }
    record(std::move(ended), now);
}

// It ends only once all that its node had sent by then is on disk here.
void Dispatcher::complete(const Job& job, const Completion& completion, const engines::Delivery& delivery,
                          Instant now) {
    if (delivery.on_disk >= completion.serial) return end(job, completion.outcome, now);
    if (has_last_word(job) && job.note == delivery.obstacle) return;
    jobs_->store(advance(job, event::Complete{completion, delivery.obstacle}, now).value_or(job), now);
}

void Dispatcher::take_run(Job job, const engines::RunReport& report, Instant now) {
    const bool starts = job.state == State::Pending && (report.start || report.outcome);
    if (starts) {
        const auto start = report.start.value_or(protocol::TaskStart{.time = now});
        job = advance(job, event::Start{start.placement}, std::clamp(start.time, std::min(job.submitted, now), now))
                  .value_or(job);
        if (job.spec.is_batch()) jobs_->ledger().save_step(job, script_step(job));
        job.lease = report.lease;
        if (!job.spec.mail_events.empty()) jobs_->store(job, now); // its start is told, even if it has ended since
    }
    if (!is_active(job.state)) return jobs_->store(std::move(job), now);
    for (const auto& step : report.steps) jobs_->ledger().save_step(job, step);
    for (const auto& profile : report.profiles) take_profile(job, profile);
    if (report.preempted) {
        end(job, {.cause = StopCause::Preempted, .ended = now}, now);
    } else if (report.never_began && !job.stop) {
        engines_->of(job.spec)->take(job);

        if (job.state != State::Running) to_direct_.push_back(job.id);
    } else if (report.outcome || report.never_began) {
        complete(job, {report.outcome.value_or(Outcome{.ended = now}), report.delivery.reported}, report.delivery, now);
    } else if (report.ending) {
        jobs_->store(advance(job, event::Complete{{*report.ending}}, now).value_or(job), now);
    } else if (starts || !report.profiles.empty()) {
        jobs_->store(std::move(job), now);
    }
}

// The job is one that was queued, and the report says that it is lost, or back without having started.
void Dispatcher::take_loss(const Job& job, const engines::RunReport& report, Instant now) {
    const auto loss = report.loss.value_or(engines::Loss{.spares_pending = true});
    const bool returns = job.state == State::Pending && (job.handover.recalled || loss.spares_pending);
    // A job that is refused at once has its sbatch to say so.
    const bool needs_telling =
        loss.kind == LossKind::Failed || (loss.kind == LossKind::Refused && job.eligible > job.submitted);
    if (needs_telling && job.spec.is_batch() && !job.stop && !returns)
        (void)append_error(job, loss.note, engines_->umask_of(job));
    if (job.state == State::Pending) {
        const auto event =
            returns ? Event(event::Return{}) : event::Abandon{loss.kind == LossKind::Cancelled, loss.note};
        return record(advance(job, event, now).value_or(job), now);
    }
    const Outcome outcome{.cause = cause_of(loss.kind, job, now), .ended = now, .note = job.stop ? "" : loss.note};
    // The engine runs it again by itself, and that run starts from the files in the store.
    if (loss.kind == LossKind::Preempted) end(job, outcome, now);
    else complete(job, {outcome, report.delivery.reported}, report.delivery, now);
}

void Dispatcher::take(const engines::RunReport& report, Instant now) {
    const auto& queue = jobs_->queue();
    if (report.queued_as.empty()) {
        const auto* const job = queue.find(report.run.job);
        if (job != nullptr && engines::RunId::of(*job) == report.run && is_active(job->state))
            take_run(*job, report, now);
    } else if (report.loss || report.never_began) {
        for (const auto id : queue.sent(report.queued_as)) {
            const auto* const job = queue.find(id);
            const auto meant = job != nullptr ? protocol::tasks_of(*job).common(report.tasks) : TaskSet{};
            if (meant.empty() || has_last_word(*job)) continue;
            const bool is_pending = job->state == State::Pending;
            if (report.loss ? is_pending && report.loss->kind == LossKind::Preempted : !is_pending) continue;
            take_loss(job->folded.empty() ? Job(*job) : jobs_->split(id, meant), report, now);
        }
    } else if (const auto* const job = queue.member(report.queued_as, report.run.job, report.tasks.front())) {
        if (const auto completion = job->completion; completion && completion->serial)
            complete(Job(*job), *completion, report.delivery, now);
        else if (job->state != State::Pending || report.start || report.outcome)
            take_run(job->folded.empty() ? *job : jobs_->single_out(job->id, report.tasks.front()), report, now);
    }
}

void Dispatcher::take_reports(Instant now) {
    for (const auto& [key, engine] : engines_->all())
        std::ranges::move(engine->collect(), std::back_inserter(reports_));
    for (const auto& report : reports_) {
        std::visit(Overloaded{[&](const engines::RunReport& run) { take(run, now); },
                              [&](const engines::ForeignReport& foreign) { take_foreign(*jobs_, foreign, now); },
                              [&](const engines::LayoutChange& change) {
                                  jobs_->review_unsent(change.workspace);
                                  adopt_foreign(*jobs_, *engines_, change, now);
                              }},
                   report);
    }
}

} // namespace stint::controller
