#include "controller/dispatcher.hpp"

#include "controller/admission.hpp"
#include "core/limits.hpp"
#include "core/overloaded.hpp"
#include "core/saved_text.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

// How many waiting jobs a pass looks past for one that fits, so that a long queue stays cheap.
constexpr int backfill_depth = 1000;
// Leaves room for the rest of a command line under the kernel's 128 KiB for one argument.
constexpr std::size_t hook_bytes = 64U << 10U;

// A prolog or epilog. Carriage returns are dropped, since bash would take them for part of a word.
Result<std::string> read_hook(const std::string& path) {
    if (path.empty()) return "";
    const auto saved = TRY(os::read_file(path, hook_bytes));
    if (saved.size() > hook_bytes)
        return fail(Fault::System, path + " is larger than the limit of 64 KiB", "have it source another file");
    if (looks_like_utf16(saved)) return fail(Fault::System, path + " is saved as UTF-16; save it as UTF-8");
    std::string text(without_byte_order_mark(saved));
    std::erase(text, '\r');
    return text;
}

ArrayShape shape_of(const TaskSet& tasks, std::uint32_t throttle) {
    return {tasks.size(), tasks.front(), tasks.back(), tasks.ranges.size() == 1 ? tasks.ranges[0].step : 1, throttle};
}

} // namespace

Result<> Dispatcher::resume() {
    TRY(book_->load());
    for (const auto* job : book_->queue().active()) engine_->adopt(*job);
    return {};
}

Result<std::vector<Error>> Dispatcher::admit_job(Job& job) {
    auto set_aside = TRY(admit(job.spec, *config_, engine_->partitions({})));
    if (auto fits = engine_->check(job.spec); !fits) {
        if (!job.held()) return std::unexpected(fits.error());
        set_aside.push_back(fits.error()); // as in Slurm: it can be changed before it is released
    }
    TRY(book_->judge().admit(job));
    return set_aside;
}

Result<protocol::Accepted> Dispatcher::submit(const protocol::Submit& request, Instant now) {
    TRY(config_->health());
    if (const auto id = TRY(book_->ledger().submitted_as(request.token))) return protocol::Accepted{.id = *id};
    for (const auto* hook : {&config_->settings().prolog, &config_->settings().epilog}) TRY(read_hook(*hook));

    Job job{.folded = request.tasks, .spec = request.spec, .submitted = now};
    if (request.hold && !request.dry_run) job.hold = Reason::HeldByUser;
    if (!request.tasks.empty()) job.array = shape_of(request.tasks, request.throttle);
    protocol::Accepted accepted{.set_aside = TRY(admit_job(job))};
    if (job.spec.time_limit && latest_start(job).value_or(now) < now) {
        return fail(Fault::BadTimeLimit, "the job cannot end before its deadline");
    }
    if (request.dry_run) {
        accepted.id = JobId{std::to_underlying(TRY(book_->ledger().last_id())) + 1};
        accepted.start = engine_->plan(book_->queue().active(), now)->room_at(job.spec);
        if (accepted.start) accepted.start = std::max(*accepted.start, job.spec.begin.value_or(now));
        const auto placement = engine_->plan({}, now)->place(job.spec).value_or(Placement{});
        accepted.cpus = static_cast<std::uint32_t>(placement.cpus.size());
        accepted.node = placement.node;
        accepted.partition = job.spec.partition;
        return accepted;
    }
    job.inheritance = TRY(spool_->store(request.inheritance));
    accepted.id = job.id = job.array_id = book_->new_id();
    book_->ledger().save_submission(job, request.token, request.script);
    book_->store(std::move(job), now);
    return accepted;
}

protocol::Refusals Dispatcher::control(const protocol::Control& request, Instant now) {
    protocol::Refusals refusals;
    for (const auto& ref : request.jobs) {
        const auto done = control_one(ref, request.action, now);
        refusals.by_job.push_back(done ? std::nullopt : std::optional(done.error()));
    }
    return refusals;
}

// Succeeds if it does for any of the records that `ref` covers.
Result<> Dispatcher::control_one(const JobRef& ref, const protocol::Action& action, Instant now) {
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
        auto done =
            event != nullptr ? apply(std::move(job), ref, *event, now) : send(job, std::get<protocol::Signal>(action));
        if (!result) result = std::move(done);
    }
    return result;
}

Result<> Dispatcher::apply(Job job, const JobRef& ref, const Event& event, Instant now) {
    const bool was_folded = job.state == State::Pending && !job.folded.empty();
    job = TRY(advance(std::move(job), event, now));
    if (std::holds_alternative<event::Update>(event) && job.state == State::Pending) TRY(admit_job(job));
    if (was_folded && !ref.tasks.empty()) {
        auto part =
            ref.tasks.size() == 1 ? book_->single_out(job.id, ref.tasks.front()) : book_->split(job.id, ref.tasks);
        job.id = part.id;
        job.task = part.task;
        job.folded = std::move(part.folded);
    }
    if (is_active(job.state)) effects_.emplace_back(Direct{job.id});
    record(std::move(job), now);
    return {};
}

Result<> Dispatcher::send(const Job& job, const protocol::Signal& signal) {
    if (job.state == State::Pending) return fail(Fault::StillPending, "the job has not started");
    if (!is_active(job.state)) return fail(Fault::AlreadyFinished, "the job has already finished");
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
        job = advance(job, event::Restart{config_->settings().requeue_delay}, now).value_or(job);
    }
    book_->store(std::move(job), now);
}

void Dispatcher::take_report(const engines::RunReport& report, Instant now) {
    const auto* job = book_->queue().find(report.run.job);
    if (job == nullptr || engines::RunId::of(*job) != report.run || !is_active(job->state)) return;
    for (const auto& step : report.steps) book_->ledger().save_step(*job, step);
    if (report.never_began && !job->stop) {
        effects_.emplace_back(Launch{job->id});
    } else if (report.outcome || report.never_began) {
        const auto outcome = report.outcome.value_or(Outcome{.ended = now});
        auto ended = advance(*job, event::End{outcome}, now).value_or(*job);
        for (auto& step : book_->ledger().or_spoil(book_->ledger().steps(ended))) {
            if (step.ended) continue; // otherwise its agent never said
            step.state = State::Cancelled;
            step.ended = ended.ended;
            book_->ledger().save_step(ended, step);
        }
        effects_.emplace_back(Forget{report.run});
        record(std::move(ended), now);
    }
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
            effects_.emplace_back(Launch{started->id});
            book_->store(std::move(*started), now);
        }
        next = queue.ready().lower_bound(rank);
    }
}

Result<> Dispatcher::conclude(Instant now) {
    book_->settle(now);
    // A start can free a job that waits for it, so go round until nothing starts.
    for (auto effects = std::string::npos; config_->health() && effects != effects_.size(); book_->settle(now)) {
        effects = effects_.size();
        start_ready_jobs(now);
    }
    return commit();
}

Result<> Dispatcher::commit() {
    const auto effects = std::exchange(effects_, {});
    if (auto committed = book_->ledger().commit(); !committed) {
        TRY(book_->load());
        return committed;
    }
    reports_.clear();
    for (const auto& effect : effects) perform(effect);
    return {};
}

Result<engines::Payload> Dispatcher::payload_for(const Job& job) const {
    const auto& settings = config_->settings();
    auto script = TRY(book_->ledger().script(job.array_id));
    if (!script) return fail(Fault::System, "the job's script is not in the ledger");
    engines::Payload payload{.script = std::move(*script), .kill_wait = settings.kill_wait};
    payload.inheritance = TRY(spool_->load(job.inheritance));
    payload.prolog = TRY(read_hook(settings.prolog));
    payload.epilog = TRY(read_hook(settings.epilog));
    return payload;
}

void Dispatcher::perform(const Effect& effect) {
    const auto with_job = [&](JobId id, const auto& act) {
        if (const auto* job = book_->queue().find(id); job != nullptr && is_active(job->state)) act(*job);
    };
    const auto launch = [&](const Job& job) {
        if (auto payload = payload_for(job)) {
            engine_->launch(job, std::move(*payload));
            if (job.state != State::Running) engine_->direct(job);
        } else {
            reports_.push_back(
                {.run = engines::RunId::of(job),
                 .outcome = Outcome{.exit = {.code = 1}, .ended = os::now(), .note = payload.error().what}});
        }
    };
    std::visit(
        Overloaded{
            [&](const Forget& forget) { engine_->forget(forget.run); },
            [&](const Launch& start) { with_job(start.id, launch); },
            [&](const Direct& direct) { with_job(direct.id, [&](const Job& job) { engine_->direct(job); }); },
            [&](const Send& send) { with_job(send.id, [&](const Job& job) { engine_->signal(job, send.signal); }); }},
        effect);
}

} // namespace stint::controller
