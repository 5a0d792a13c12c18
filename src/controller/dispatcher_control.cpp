// What users ask of jobs that have been submitted.
#include "controller/cloud_admission.hpp"
#include "controller/dispatcher.hpp"

namespace stint::controller {
namespace {

// These could make the controller read or write elsewhere on this machine, or touch its other jobs.
bool reaches_out(const Event* event) {
    const auto* const update = std::get_if<event::Update>(event);
    return update != nullptr &&
           (update->work_dir || update->output || update->error || update->name || update->dependencies ||
            update->mail_user || update->appends || !update->attributes.empty());
}

} // namespace

protocol::Refusals Dispatcher::control(const protocol::Control& request, const Target& target, Instant now) {
    protocol::Refusals refusals;
    for (const auto& ref : request.jobs) {
        const auto done = control_one(ref, request.action, target, now);
        refusals.by_job.push_back(done ? std::nullopt : std::optional(done.error()));
    }
    return refusals;
}

Result<protocol::Workers> Dispatcher::stop_workers(const protocol::StopWorkers& request, const Target& target,
                                                   Instant now) {
    std::vector<std::pair<RemoteEngine*, protocol::WorkerUse>> chosen;
    for (auto* engine : engines_->remotes()) {
        const bool is_meant = request.names.empty() && (target.all || engine->site().workspace == target.workspace);
        for (auto& worker : engine->workers()) {
            if (is_meant || std::ranges::contains(request.names, worker.worker))
                chosen.emplace_back(engine, std::move(worker));
        }
    }
    for (const auto& name : request.names) {
        if (std::ranges::none_of(chosen, [&](const auto& one) { return one.second.worker == name; }))
            return fail(Fault::Input, fmt("there is no worker '{}'", name), "see 'stint workers list'");
    }
    protocol::Workers stopped;
    for (auto& [engine, worker] : chosen) {
        engine->stop(worker);
        for (const auto id : request.is_forced ? worker.jobs : std::vector<JobId>{}) {
            if (const auto* job = jobs_->queue().find(id)) (void)apply(*job, {}, event::Cancel{}, now);
        }
        stopped.all.push_back(std::move(worker));
    }
    return stopped;
}

// Succeeds if it does for any of the records that `ref` covers.
Result<> Dispatcher::control_one(const JobRef& ref, const protocol::Action& action, const Target& target, Instant now) {
    std::vector<Job> jobs;
    for (const auto id : jobs_->queue().find(ref)) jobs.push_back(*jobs_->queue().find(id));
    const auto* event = std::get_if<Event>(&action);
    if (jobs.empty() || (event != nullptr && std::holds_alternative<event::Requeue>(*event))) {
        jobs = TRY(jobs_->ledger().find(ref));
        std::erase_if(jobs, [&](const Job& job) {
            return job.ended && (now - *job.ended > limits::finished_job_age || !spool_->has(job.inheritance));
        });
    }
    if (target.is_from_node) {
        if (reaches_out(event))
            return fail(Fault::Refused,
                        "A job's name, files, mail address and dependencies cannot be changed from inside a job");
        std::erase_if(jobs, [&](const Job& job) {
            return job.is_foreign() || engines_->remote_of(job.spec.cloud) != target.engine;
        });
    }
    Result<> result = fail(Fault::UnknownJob, "there is no such job");
    for (auto& job : jobs) {
        // Acting on one record can split or end another, so each is taken as it is now.
        if (const auto* current = jobs_->queue().find(job.id)) job = *current;
        // It is nobody's here, so it is cancelled in the name of whoever asks.
        if (job.is_foreign() && target.engine != nullptr && target.workspace == job.spec.cloud.workspace)
            job.spec.cloud.identity = target.engine->site().identity;
        auto done =
            event != nullptr ? apply(std::move(job), ref, *event, now) : send(job, std::get<protocol::Signal>(action));
        if (!result) result = std::move(done);
    }
    return result;
}

Result<> Dispatcher::apply(Job job, const JobRef& ref, const Event& event, Instant now) {
    const bool was_folded = job.state == State::Pending && !job.folded.empty();
    if (std::holds_alternative<event::Suspend>(event)) TRY(check_agent(job, *engines_));
    job = TRY(advance(std::move(job), event, now));
    const bool is_admitted_anew = std::holds_alternative<event::Update>(event) && job.state == State::Pending;
    if (is_admitted_anew) TRY(admit_job(job, now));
    if (was_folded && !ref.tasks.empty()) {
        auto part =
            ref.tasks.size() == 1 ? jobs_->single_out(job.id, ref.tasks.front()) : jobs_->split(job.id, ref.tasks);
        job.id = part.id;
        job.task = part.task;
        job.folded = std::move(part.folded);
    }
    if (is_active(job.state) && !job.is_sent()) to_direct_.push_back(job.id);
    if (is_admitted_anew) jobs_->enter(std::move(job), now);
    else record(std::move(job), now);
    return {};
}

Result<> Dispatcher::send(const Job& job, const protocol::Signal& signal) {
    if (job.state == State::Pending) return fail(Fault::StillPending, "the job has not started");
    if (!is_active(job.state) || job.completion) return fail(Fault::AlreadyFinished, "the job has already finished");
    if (job.is_foreign()) return fail(Fault::Refused, "A job that was submitted by other means can only be cancelled");
    TRY(check_agent(job, *engines_));
    // Word of a new step may not yet have come from a job that was queued.
    if (signal.step && !job.is_sent()) {
        const auto steps = TRY(jobs_->ledger().steps(job));
        const auto step = std::ranges::find(steps, *signal.step, &Step::id);
        if (step == steps.end() || step->ended) return fail(Fault::UnknownJob, "no such step is running");
    }
    to_send_.push_back({job.id, signal});
    return {};
}

} // namespace stint::controller
