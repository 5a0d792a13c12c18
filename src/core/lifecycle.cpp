#include "core/lifecycle.hpp"

#include <algorithm>

namespace stint {
namespace {

std::unexpected<Error> already_finished() { return fail(Fault::AlreadyFinished, "the job has already finished"); }
std::unexpected<Error> still_pending() { return fail(Fault::StillPending, "the job has not started"); }
std::unexpected<Error> not_pending() { return fail(Fault::NotPending, "the job is no longer pending"); }

bool is_ending(const Job& job) { return is_finished(job.state) || job.state == State::Completing; }

// Two readings of the clocks are never made at quite the same moment.
Duration beyond_jitter(Duration change) { return std::chrono::abs(change) < Seconds(1) ? Duration{} : change; }

void end_suspension(Job& job, Instant now) {
    if (job.suspended_since) job.suspended_for += std::max(Duration{}, now - *job.suspended_since);
    job.suspended_since.reset();
}

void begin_stopping(Job& job, StopCause cause, Instant now) {
    end_suspension(job, now);
    job.state = State::Completing;
    job.stop = cause;
}

// An engine can neither hold nor change a job, so it must give it back.
void recall(Job& job) { job.handover.recalled = job.is_sent() && job.state == State::Pending; }

Result<> on(Job& job, const event::Hold& hold, Instant) {
    if (is_finished(job.state)) return already_finished();
    job.hold = hold.as;
    recall(job);
    job.eligible = job.started ? job.eligible : std::nullopt;
    return {};
}

Result<> on(Job& job, const event::Release&, Instant) {
    if (is_finished(job.state)) return already_finished();
    job.hold = Reason::None;
    return {};
}

Result<> on(Job& job, const event::Cancel& cancel, Instant now) {
    if (is_finished(job.state)) return already_finished();
    if (job.state == State::Pending && !job.is_foreign()) {
        job.state = State::Cancelled;
        job.ended = now;
    } else if (job.reason == Reason::CannotDeliver && job.completion) {
        job.state = State::Cancelled;
        job.ended = std::max(job.completion->outcome.ended, job.started.value_or(now));
        job.exit = job.completion->outcome.exit;
        job.note = fmt("it was cancelled before all its files had come home ({}); 'stint fetch {}' gets its results",
                       job.note, to_string(job.id));
        job.reason = Reason::None;
        job.completion.reset();
    } else {
        begin_stopping(job, StopCause::Cancelled, now);
        job.stops_as_done = job.stops_as_done || cancel.as_done;
    }
    return {};
}

Result<> on(Job& job, const event::Suspend&, Instant now) {
    if (is_ending(job)) return already_finished();
    if (job.state == State::Pending) return still_pending();
    job.state = State::Suspended;
    job.suspended_since = job.suspended_since.value_or(now);
    return {};
}

Result<> on(Job& job, const event::Resume&, Instant now) {
    if (is_ending(job)) return already_finished();
    if (job.state == State::Pending) return still_pending();
    if (job.state != State::Suspended) return fail(Fault::NotSuspended, "the job is not suspended");
    end_suspension(job, now);
    job.state = State::Running;
    return {};
}

Result<> on(Job& job, const event::Requeue& requeue, Instant now) {
    if (!job.spec.is_batch()) return fail(Fault::NotBatch, "only a batch job can be requeued");
    if (job.spec.requeue == Requeue::Never) return fail(Fault::NotRequeueable, "the job may not be requeued");
    if (job.state == State::Pending) return still_pending();
    // A job that requeues itself when it is told to stop must not undo its own cancellation.
    if (job.state == State::Completing && job.stop == StopCause::Cancelled) return already_finished();
    job.hold = requeue.hold ? Reason::HeldAfterRequeue : Reason::None;
    if (is_finished(job.state)) {
        job.state = State::Requeued;
    } else {
        begin_stopping(job, StopCause::Requeue, now);
    }
    return {};
}

Result<> on(Job& job, const event::Update& update, Instant) {
    if (is_finished(job.state)) return already_finished();
    auto& spec = job.spec;
    bool changed = false;
    const auto set = [&](auto& field, const auto& value) {
        if (value) field = *value; // NOLINT(bugprone-optional-value-conversion): only some fields are optional
        changed = changed || value.has_value();
    };
    set(spec.partition, update.partition);
    set(spec.constraint, update.constraint);
    set(spec.work_dir, update.work_dir);
    set(spec.streams.input, update.input);
    set(spec.streams.output, update.output);
    set(spec.streams.error, update.error);
    set(spec.streams.append, update.appends);
    set(spec.begin, update.begin);
    set(spec.deadline, update.deadline);
    const bool cancel_if_impossible = spec.dependencies.cancel_if_impossible;
    set(spec.dependencies, update.dependencies);
    spec.dependencies.cancel_if_impossible = cancel_if_impossible;
    set(spec.resources, update.resources);
    set(spec.resources.nodes, update.nodes);
    set(spec.resources.tasks, update.tasks);
    set(spec.resources.cpus_per_task, update.cpus_per_task);
    set(spec.resources.least_cpus, update.least_cpus);
    set(spec.resources.gpus, update.gpus);
    set(spec.resources.memory, update.memory);
    if (update.memory) spec.resources.has_default_memory = false;
    if (update.tasks || update.cpus_per_task) spec.resources.has_default_cpus = false;
    if (changed && job.state != State::Pending) return not_pending();

    if (changed || update.name || update.time_limit || update.extra_time || update.requeue || update.throttle)
        recall(job);

    set(spec.name, update.name);
    set(spec.comment, update.comment);
    set(spec.account, update.account);
    set(spec.qos, update.qos);
    set(spec.wckey, update.wckey);
    set(spec.mail_user, update.mail_user);
    set(spec.mail_events, update.mail_events);
    set(spec.time_limit, update.time_limit);
    set(spec.nice, update.nice);
    set(spec.requeue, update.requeue);
    if (job.array) set(job.array->throttle, update.throttle);
    for (const auto& [name, value] : update.attributes) {
        if (value.empty()) spec.attributes.erase(name);
        else spec.attributes[name] = value;
    }
    if (update.extra_time) {
        if (!spec.time_limit) return fail(Fault::BadTimeLimit, "the job has no time limit to add to");
        spec.time_limit = std::max(Seconds{}, *spec.time_limit + *update.extra_time);
    }
    if (const auto longest = job.handover.longest;
        longest && is_active(job.state) && spec.time_limit.value_or(Seconds::max()) > *longest) {
        return fail(Fault::BadTimeLimit,
                    fmt("{} fixed the job's limit when it was sent; it can be raised to {} minutes",
                        spec.backend().name, longest->count() / 60));
    }
    return {};
}

Result<> on(Job& job, const event::Start& start, Instant now) {
    if (job.state != State::Pending) return not_pending();
    job.state = State::Running;
    job.reason = Reason::None;
    // The clock may have been set back while it waited.
    job.submitted = std::min(job.submitted, now);
    job.eligible = std::min(job.eligible.value_or(now), now);
    job.started = now;
    job.placement = start.placement;
    if (job.is_sent()) { // a worker may have judged them
        std::erase_if(job.spec.dependencies.terms,
                      [](const auto& term) { return term.kind != Dependency::Kind::Rival; });
        job.spec.dependencies.formula.clear();
    }
    if (job.spec.backend().has_own_steps) // the service may choose
        job.spec.resources.nodes = std::max(1U, static_cast<std::uint32_t>(start.placement.hosts.size()));
    job.handover.recalled = false;
    job.handover.tasks = {};
    // A job with a deadline and no limit of its own runs until the deadline.
    if (job.spec.deadline && !job.spec.time_limit) job.spec.time_limit = whole_seconds(*job.spec.deadline - now);
    return {};
}

State final_state(const Job& job, const Outcome& outcome) {
    // What the user asked for outranks what the node saw, which may be older.
    const auto cause = job.stop ? job.stop : outcome.cause;
    if (!cause) return outcome.exit.ok() ? State::Completed : State::Failed;
    switch (*cause) {
    case StopCause::Cancelled: return job.stops_as_done ? State::Completed : State::Cancelled;
    case StopCause::TimeLimit: return State::TimedOut;
    case StopCause::OutOfMemory: return State::OutOfMemory;
    case StopCause::Requeue: return State::Requeued;
    case StopCause::Preempted: return job.spec.requeue == Requeue::Never ? State::Preempted : State::Requeued;
    case StopCause::NodeFailure: break;
    }
    return job.spec.is_batch() && job.spec.requeue == Requeue::AlsoAfterNodeFailure ? State::Requeued
                                                                                    : State::NodeFailed;
}

Result<> on(Job& job, const event::Complete& complete, Instant now) {
    if (!is_active(job.state)) return already_finished();
    end_suspension(job, now);
    job.state = State::Completing;
    job.completion = complete.completion;
    job.reason = complete.obstacle.empty() ? Reason::None : Reason::CannotDeliver;
    job.note = complete.obstacle;
    return {};
}

Result<> on(Job& job, const event::End& end, Instant) {
    if (!is_active(job.state)) return already_finished();
    if (std::exchange(job.completion, std::nullopt)) job.note.clear();
    job.reason = Reason::None;
    auto ended = end.outcome.ended;
    if (const auto clock = std::exchange(job.clock, std::nullopt); clock && end.outcome.clock) {
        ended += beyond_jitter(clock->booted - end.outcome.clock->booted);
        if (!job.suspended_since) job.suspended_for += beyond_jitter(end.outcome.clock->slept - clock->slept);
    }
    job.ended = std::max(ended, job.started.value_or(job.submitted));
    end_suspension(job, *job.ended);
    job.state = final_state(job, end.outcome);
    job.exit = end.outcome.exit;
    job.worst_step = end.outcome.worst_step;
    if (!end.outcome.note.empty()) job.note = end.outcome.note;
    if (!job.stop && end.outcome.cause == StopCause::Preempted) job.stop = StopCause::Preempted;
    return {};
}

Result<> on(Job& job, const event::MissDeadline&, Instant now) {
    if (job.state != State::Pending) return not_pending();
    job.state = State::MissedDeadline;
    job.ended = now;
    job.exit = {.code = 1};
    return {};
}

Result<> on(Job& job, const event::Restart& restart, Instant now) {
    if (job.state != State::Requeued) return fail(Fault::NotRequeueable, "the job was not requeued");
    job.state = State::Pending;
    ++job.restarts;
    job.submitted = now;
    // After a preemption the engine starts it again by itself.
    if (job.stop == StopCause::Preempted) job.handover.recalled = job.held();
    else job.handover = {};
    if (!job.is_sent()) job.spec.begin = now + restart.delay;
    // A limit that came from the deadline would now reach past it.
    if (job.spec.deadline && job.started && job.spec.time_limit == whole_seconds(*job.spec.deadline - *job.started))
        job.spec.time_limit.reset();
    job.eligible = job.started = job.ended = std::nullopt;
    job.suspended_for = {};
    job.placement = {};
    job.stop.reset();
    job.stops_as_done = false;
    job.note.clear();
    job.energy.reset();
    job.lease.reset();
    job.exit = job.worst_step = {};
    return {};
}

Result<> on(Job& job, const event::Send& send, Instant) {
    if (job.state != State::Pending || job.is_sent()) return not_pending();
    job.handover = send.handover;
    return {};
}

Result<> on(Job& job, const event::Return&, Instant) {
    if (job.state != State::Pending) return not_pending();
    job.handover = {};
    return {};
}

Result<> on(Job& job, const event::Abandon& abandon, Instant now) {
    if (job.state != State::Pending) return not_pending();
    job.state = abandon.cancelled ? State::Cancelled : State::Failed;
    job.ended = now;
    job.exit = {.code = abandon.cancelled ? 0 : 1};
    job.note = abandon.note;
    return {};
}

Result<> on(Job& job, const event::Mirror& seen, Instant now) {
    if (is_finished(job.state)) return already_finished();
    job.state = job.stop && !is_finished(seen.state) ? State::Completing : seen.state;
    job.started = seen.state == State::Pending ? std::nullopt : seen.started;
    if (is_finished(seen.state)) job.ended = seen.ended.value_or(now);
    job.exit = {.code = seen.state == State::Failed ? 1 : 0}; // Azure keeps no exit code
    job.note = seen.note;
    return {};
}

} // namespace

Result<Job> advance(Job job, const Event& event, Instant now) {
    if (job.is_foreign() && !std::holds_alternative<event::Mirror>(event) &&
        !std::holds_alternative<event::Cancel>(event))
        return fail(Fault::Refused, "A job that was submitted by other means can only be cancelled");
    TRY(std::visit([&](const auto& happened) { return on(job, happened, now); }, event));
    return job;
}

std::optional<Duration> follow_clock(Job& job, const ClockMark& clock) {
    if (!job.clock) return std::nullopt;
    const auto step = beyond_jitter(clock.booted - job.clock->booted);
    const auto slept = beyond_jitter(clock.slept - job.clock->slept);
    if (step == Duration{} && slept == Duration{}) return std::nullopt;
    job.clock = {job.clock->booted + step, job.clock->slept + slept};
    job.submitted += step;
    for (auto* time : {&job.eligible, &job.started, &job.suspended_since}) {
        if (*time) **time += step;
    }
    if (!job.suspended_since) job.suspended_for += slept;
    return step;
}

Reason obstacle(const Job& job, Instant now) {
    if (job.held()) return job.hold;
    switch (job.spec.dependencies.verdict()) {
    case Dependency::Verdict::Waiting: return Reason::Dependency;
    case Dependency::Verdict::Impossible: return Reason::DependencyImpossible;
    case Dependency::Verdict::Met: break;
    }
    return job.spec.begin > now ? Reason::BeginTime : Reason::None;
}

std::optional<Instant> latest_start(const Job& job) {
    return job.spec.deadline.transform(
        [&](Instant deadline) { return deadline - job.spec.time_limit.value_or(Seconds{}); });
}

} // namespace stint
