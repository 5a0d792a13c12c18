#include "agent/supervisor.hpp"

#include "agent/step_share.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <csignal>
#include <ctime>
#include <fcntl.h>
#include <unistd.h>

namespace stint::agent {
namespace {

using std::chrono::milliseconds;

// What a script leaves behind gets this long to heed SIGTERM, or kill_wait if that is shorter.
constexpr Duration leftover_grace = Seconds(5);
// SIGKILL is repeated, since a process can fork while its family is being listed.
constexpr Duration kill_period = milliseconds(20);
// A process that still stands then is stuck in the kernel or belongs to root, and must not hold the CPUs for ever.
constexpr Duration unkillable_after = Seconds(60);
constexpr Duration epilog_limit = std::chrono::minutes(5);
constexpr Duration sample_period = Seconds(1);
// Sampling slows down so as to take no more than this fraction of one CPU.
constexpr int sample_cost_ratio = 500;

std::size_t signal_everything(int number) {
    const auto processes = os::has_children() ? os::descendants(getpid()) : std::vector<os::Process>{};
    for (const auto& process : processes) kill(process.pid, number);
    return processes.size();
}

// An earlier task of the array may have handed its file on, and may have changed it.
Result<> place_script(const protocol::Launch& launch) {
    if (os::read_file(launch.script_path, launch.script.size()) == launch.script) return {};
    os::remove_file(launch.script_path);
    return os::write_file(launch.script_path, launch.script, 0700);
}

std::optional<Duration> ahead_of(std::optional<Duration> limit, const std::optional<Warning>& warning) {
    if (!limit || !warning) return std::nullopt;
    // Never at once, when nothing could have set a handler yet.
    return std::max<Duration>(*limit - warning->lead, std::min<Duration>(*limit / 2, Seconds(10)));
}

} // namespace

Supervisor::Supervisor(const protocol::Launch& launch, MeterLine& spare_line, Recorder record, Listener tell)
    : launch_(&launch), setting_(&dialects::setting_of(launch.job.spec)), variables_(setting_->variables(launch)),
      record_(std::move(record)), tell_(std::move(tell)), time_limit_(launch.job.spec.time_limit),
      warning_(launch.job.spec.warning), next_sample_(sample_period) {
    if (slurm::has_slurm_variables(launch.job.spec)) variables_.merge(slurm::job_variables(launch.job));
    if (launch.job.spec.is_batch()) plan_script();
    if (!launch.meter.empty()) meter_.emplace(launch, spare_line);
}

Duration Supervisor::clock() const {
    return std::chrono::floor<Duration>(suspended_since_.value_or(os::tick()) - began_);
}

std::optional<Duration> Supervisor::warning_time() const { return ahead_of(time_limit_, warning_); }

Result<> Supervisor::prepare() {
    const auto& job = launch_->job;
    began_ = os::tick();
    auto ready = setting_->furnish(*launch_);
    if (ready && job.spec.is_batch()) ready = place_script(*launch_);
    if (ready) return {};
    // A node is paid for by the hour, and nobody frees space on it.
    if (os::is_full_disk(ready.error()) && !job.spec.is_remote()) return ready;
    note_ = ready.error().what;
    exit_ = {.code = 1};
    script_.reset();
    return {};
}

void Supervisor::begin() {
    if (!script_) return;
    if (const auto started = script_->start(); !started) note_ = started.error().what;
}

void Supervisor::withdraw() {
    os::remove_file(launch_->script_path);
    setting_->clear_away(*launch_);
}

void Supervisor::plan_script() {
    const auto& job = launch_->job;
    protocol::StartStep script{.commands = {script_command(*launch_)},
                               .streams = dialects::stream_paths(job),
                               .work_dir = job.spec.work_dir,
                               .inheritance = job_inheritance(*launch_, variables_)};
    setting_->adapt_script(*launch_, script);
    script_.emplace(*launch_, script_step(job), std::move(script), Share{job.placement.cpus, job.placement.gpus},
                    [this](const protocol::FromAgent& message) { tell_(StepId::Batch, message); });
    script_->plan();
}

Result<std::optional<StepId>> Supervisor::reserve_step(const protocol::StartStep& request) {
    if (kill_at_ || exit_) return fail(Fault::AlreadyFinished, "the job is ending");
    Share taken;
    for (const auto& [step, limit_at, warn_at, kill_at] : steps_) {
        if (step.request().overlap) continue;
        std::ranges::copy(step.share().cpus, std::back_inserter(taken.cpus));
        if (step.request().resources.gpus != 0) std::ranges::copy(step.share().gpus, std::back_inserter(taken.gpus));
    }
    auto share = TRY(share_for(launch_->job, request, taken));
    if (!share || suspended_since_) return std::nullopt;
    const auto id = request.part ? request.part->id : StepId{next_step_++};
    Step record{.id = id,
                .name = request.name,
                .tasks = request.resources.task_count(),
                .cpus = static_cast<std::uint32_t>(share->cpus.size()),
                .started = os::now()};
    record_(record);
    if (meter_) meter_->begin_step(id, share->cpus.size(), share->gpus.size());
    const auto from_now = [&](std::optional<Duration> delay) {
        return delay.transform([&](Duration time) { return clock() + time; });
    };
    steps_.push_back({RunningStep(*launch_, std::move(record), request, std::move(*share),
                                  [this, id](const protocol::FromAgent& message) { tell_(id, message); }),
                      from_now(request.time_limit),
                      from_now(ahead_of(request.time_limit, request.warning)),
                      {}});
    return id;
}

void Supervisor::begin_step(StepId id) {
    if (auto* step = find(id)) (void)step->start(); // its srun has been told of any failure
}

RunningStep* Supervisor::find(StepId id) {
    if (id == StepId::Batch) return script_ ? &*script_ : nullptr;
    const auto timed = std::ranges::find(steps_, id, [](const Timed& known) { return known.step.record().id; });
    return timed == steps_.end() ? nullptr : &timed->step;
}

void Supervisor::set_suspended(bool suspended) {
    if (suspended == suspended_since_.has_value()) return;
    if (suspended && meter_) meter_->note_suspension();
    if (suspended_since_) began_ += os::tick() - *suspended_since_;
    suspended_since_ = suspended ? std::optional(os::tick()) : std::nullopt;
    // Until a round finds no process that the one before did not.
    for (std::size_t seen = 0, now = 0; (now = signal_everything(suspended ? SIGSTOP : SIGCONT)) > seen && suspended;)
        seen = now;
}

void Supervisor::direct(const protocol::Directive& directive) {
    time_limit_ = directive.time_limit;
    set_suspended(directive.suspended && !kill_at_);
    if (directive.stop) stop(*directive.stop);
}

void Supervisor::signal(const protocol::Signal& signal) {
    using enum protocol::Signal::Target;
    if (signal.step && signal.step != StepId::Batch) {
        if (auto* step = find(*signal.step)) {
            if (signal.number == SIGKILL) step->announce_stop(StopCause::Cancelled, true);
            step->signal_all(signal.number);
        }
    } else if (signal.target == Everything) {
        signal_everything(signal.number);
    } else if (signal.target == Script || signal.step) {
        if (script_) script_->signal_tasks(signal.number);
    } else {
        for (const auto& timed : steps_) timed.step.signal_all(signal.number);
    }
}

void Supervisor::begin_ending(Duration grace) {
    const auto kill_at = clock() + std::min<Duration>(grace, launch_->kill_wait);
    if (!kill_at_) {
        set_suspended(false);
        for (auto& timed : steps_) timed.step.announce_stop(cause_.value_or(StopCause::Cancelled), false);
        const int first = cause_ ? setting_->first_stop_signal(*cause_) : SIGTERM;
        if (signal_everything(first) > 0) signal_everything(SIGCONT);
        if (first != SIGTERM) terminate_at_ = (clock() + kill_at) / 2;
    }
    kill_at_ = std::min(kill_at_.value_or(kill_at), kill_at);
}

void Supervisor::stop(StopCause cause) {
    if (kill_at_ || exit_) return;
    cause_ = cause;
    if (script_) script_->announce_stop(cause, false);
    begin_ending(launch_->kill_wait);
}

void Supervisor::stop_step(StepId id, StopCause cause) {
    for (auto& [step, limit_at, warn_at, kill_at] : steps_) {
        if (step.record().id != id || kill_at || kill_at_) continue;
        step.announce_stop(cause, false);
        step.signal_all(SIGTERM);
        step.signal_all(SIGCONT);
        kill_at = clock() + launch_->kill_wait;
        limit_at = warn_at = std::nullopt;
    }
}

void Supervisor::relinquish(ExitStatus exit) { exit_ = exit_.value_or(exit); }

protocol::Measurements Supervisor::measure() { return measure(os::descendants(getpid())); }

Duration Supervisor::reaped_cpu_time() const { return os::children_cpu_time() - earlier_jobs_cpu_time_; }

void Supervisor::sample() {
    const auto all = os::descendants(getpid());
    measure(all);
    if (!meter_) return;
    if (launch_->job.spec.cloud.service == Service::Slurm) outsiders_.look(launch_->inheritance.environment, all);
    auto cpu_time = reaped_cpu_time() + outsiders_.cpu_time();
    for (const auto& process : all) cpu_time += process.user_cpu + process.system_cpu;
    auto memory = script_ ? script_->memory_in_use() : Bytes{};
    for (const auto& timed : steps_) memory.count += timed.step.memory_in_use().count;
    memory.count += outsiders_.memory().count;
    if (const auto profile = meter_->sample(cpu_time, memory)) record_(*profile);
}

protocol::Measurements Supervisor::measure(const std::vector<os::Process>& all) {
    protocol::Measurements measurements;
    const auto add = [&](RunningStep& step) {
        const auto processes = step.processes(all);
        measurements.steps.push_back(step.measure(processes));
        if (meter_) measurements.steps.back().energy = meter_->energy_of(step.record().id);
        auto& pids = measurements.pids.emplace_back();
        for (const auto& of_task : processes)
            std::ranges::transform(of_task, std::back_inserter(pids), &os::Process::pid);
    };
    if (script_) add(*script_);
    for (auto& timed : steps_) add(timed.step);
    return measurements;
}

void Supervisor::watch(os::Poller& poller, const std::function<bool(StepId)>& is_congested) {
    for (auto& timed : steps_) timed.step.watch(poller, !is_congested(timed.step.record().id));
    if (suspended_since_) return;
    const auto now = clock();
    const auto wake = [&](std::optional<Duration> time) {
        if (time) poller.wake_after(*time > now ? *time - now : kill_period);
    };
    wake(next_sample_);
    wake(kill_at_);
    wake(terminate_at_);
    if (!kill_at_) {
        wake(time_limit_);
        wake(warning_time());
    }
    for (const auto& timed : steps_) {
        for (const auto time : {timed.limit_at, timed.warn_at, timed.kill_at}) wake(time);
    }
}

void Supervisor::reap() {
    while (const auto reaped = os::reap()) {
        if (reaped->pid == epilog_) kill_at_ = clock();
        if ((script_ && script_->on_exit(*reaped)) || epilog_ ||
            std::ranges::any_of(steps_, [&](Timed& timed) { return timed.step.on_exit(*reaped); })) {
            continue;
        }
        if (script_) script_->charge(reaped->usage);
        else if (!steps_.empty()) steps_.back().step.charge(reaped->usage);
    }
}

void Supervisor::advance_step(Timed& timed) {
    auto& [step, limit_at, warn_at, kill_at] = timed;
    const auto& request = step.request();
    const auto now = clock();
    if (warn_at && now >= *warn_at && request.warning) {
        warn_at.reset();
        step.signal_all(request.warning->signal);
    }
    if (request.wait_after_first_exit && step.any_task_has_ended() && !kill_at) {
        limit_at = std::min(limit_at.value_or(Duration::max()), now + *request.wait_after_first_exit);
    }
    if (limit_at && now >= *limit_at)
        stop_step(step.record().id, request.time_limit ? StopCause::TimeLimit : StopCause::Cancelled);
    if (request.kill_on_bad_exit && !step.record().exit.ok() && !step.tasks_have_ended())
        stop_step(step.record().id, StopCause::Cancelled);
    if (step.tasks_have_ended() ? !kill_at_ : kill_at && now >= *kill_at) step.signal_all(SIGKILL);
}

void Supervisor::advance_job() {
    const auto now = clock();
    if (script_ && script_->tasks_have_ended()) relinquish(script_->record().exit);
    if (exit_ && !epilog_) begin_ending(leftover_grace);
    if (const auto warn_at = warning_time(); !kill_at_ && warning_ && warn_at && now >= *warn_at) {
        using enum protocol::Signal::Target;
        signal({.number = warning_->signal, .target = warning_->to_script ? Script : Steps});
        warning_.reset();
    }
    if (time_limit_ && now >= *time_limit_) stop(StopCause::TimeLimit);
    if (terminate_at_ && now >= *terminate_at_) {
        terminate_at_.reset();
        signal_everything(SIGTERM);
    }
    if (kill_at_ && now >= *kill_at_) signal_everything(SIGKILL);
    if (now >= next_sample_) {
        const auto before = std::clock(); // not the time that passes, which on a busy node is mostly waiting
        sample();
        const auto cost = Duration(Seconds(std::clock() - before)) / CLOCKS_PER_SEC;
        next_sample_ = now + std::max(sample_period, cost * sample_cost_ratio);
    }
}

bool Supervisor::start_epilog() {
    if (launch_->epilog.empty() || epilog_) return false;
    const auto& job = launch_->job;
    const auto nothing = os::open_file("/dev/null", O_RDWR);
    os::Command command{.arguments = epilog_command(launch_->epilog),
                        .inheritance = job_inheritance(*launch_, variables_)};
    command.program = command.arguments[0];
    command.directory = os::exists(job.spec.work_dir) ? job.spec.work_dir : "/tmp";
    command.streams.fill(nothing ? nothing->get() : STDERR_FILENO);
    if (const auto files = script_ ? script_->output_files() : std::array{-1, -1}; files[0] >= 0 && files[1] >= 0) {
        std::ranges::copy(files, command.streams.begin() + 1);
    }
    add_agent_variables(command.inheritance.environment, *launch_, job.placement.gpus);
    slurm::add_exit_variables(command.inheritance.environment, exit_.value_or(ExitStatus{}));
    const auto pid = os::spawn(command);
    if (!pid) note_ = "the epilog did not run: " + pid.error().what;
    epilog_ = pid.value_or(0);
    terminate_at_.reset();
    kill_at_ = clock() + epilog_limit;
    return pid.has_value();
}

std::optional<Outcome> Supervisor::advance() {
    reap();
    for (auto timed = steps_.begin(); timed != steps_.end();) {
        advance_step(*timed);
        if (!timed->step.tasks_have_ended()) {
            ++timed;
            continue;
        }
        auto record = timed->step.finish();
        if (meter_) record.energy = meter_->end_step(record.id);
        worst_step_ = worse(worst_step_, record.exit);
        record_(record);
        timed = steps_.erase(timed);
    }
    advance_job();
    if (!kill_at_) return std::nullopt;
    if (os::has_children()) {
        if (clock() < *kill_at_ + unkillable_after) return std::nullopt;
        note_ = "some of the job's processes could not be killed";
    }
    if (start_epilog()) return std::nullopt;
    return conclude();
}

Outcome Supervisor::conclude() {
    if (meter_) record_(meter_->finish(reaped_cpu_time() + outsiders_.cpu_time()));
    // As in Slurm, a job that was stopped has no exit code of its own; its steps have theirs.
    Outcome outcome{cause_ ? ExitStatus{} : exit_.value_or(ExitStatus{}), worst_step_, cause_, os::now(), note_};
    if (script_) {
        auto record = script_->finish();
        if (meter_) record.energy = meter_->energy_of(StepId::Batch);
        const auto [output, error] = script_->output_files();
        setting_->wind_up({launch_, &variables_, &record, &outcome, output, error, reaped_cpu_time()});
        record_(record);
    }
    setting_->clear_away(*launch_);
    return outcome;
}

} // namespace stint::agent
