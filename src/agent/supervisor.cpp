#include "agent/supervisor.hpp"

#include "dialects/all/settings.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"
#include "protocol/job_folders.hpp"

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
constexpr Duration memory_period = milliseconds(200);
// For a job that is over its request, and so may be about to take the node down.
constexpr int overrun_cost_ratio = 20;

std::size_t signal_everything(int number) {
    const auto processes = os::has_children() ? os::descendants(getpid()) : std::vector<os::Process>{};
    for (const auto& process : processes) kill(process.pid, number);
    return processes.size();
}

// The job as its meter sees it, to which logical nodes are one machine.
protocol::Launch on_this_machine(const protocol::Launch& launch) {
    auto whole = launch;
    auto& all = whole.job.placement;
    for (const auto& node : std::span(launch.logical_nodes).subspan(1)) {
        all.cpus.insert(all.cpus.end(), node.cpus.begin(), node.cpus.end());
        all.memory.count += node.memory.count;
    }
    return whole;
}

std::optional<MemoryGuard::Terms> memory_terms(const protocol::Launch& launch) {
    if (launch.memory_folder.empty()) return std::nullopt;
    const auto request = launch.job.placement.memory.count * std::max<std::size_t>(1, launch.logical_nodes.size());
    return MemoryGuard::Terms{launch.memory_folder,
                              std::to_string(getpid()),
                              {request << 20U},
                              {launch.node_memory.count << 20U},
                              launch.enforces_memory};
}

// Of this process's CPU time, and not the time that passes, which on a busy node is mostly waiting.
Duration cost_of(const std::function<void()>& work) {
    const auto before = std::clock();
    work();
    return Duration(Seconds(std::clock() - before)) / CLOCKS_PER_SEC;
}

} // namespace

Supervisor::Supervisor(const protocol::Launch& launch, Recorder record, Steps::Recorder record_step,
                       Steps::Listener tell)
    : launch_(&launch), setting_(&dialects::setting_of(launch.job.spec)), variables_(setting_->variables(launch)),
      record_(std::move(record)), record_step_(std::move(record_step)), tell_(std::move(tell)),
      steps_(launch, meter_, record_step_, tell_), time_limit_(launch.job.spec.time_limit),
      warning_(launch.job.spec.warning), next_sample_(sample_period), next_memory_look_(memory_period) {
    if (slurm::has_slurm_variables(launch.job.spec)) variables_.merge(slurm::job_variables(launch.job));
    variables_[protocol::scratch_variable] = protocol::scratch_folder(launch.job);
    if (launch.job.spec.is_batch()) plan_script();
    if (!launch.meter.empty() && launch.logical_nodes.empty()) meter_.emplace(launch);
    else if (!launch.meter.empty()) meter_.emplace(on_this_machine(launch));
    if (auto terms = memory_terms(launch)) guard_.emplace(std::move(*terms));
}

Duration Supervisor::clock() const {
    return std::chrono::floor<Duration>(suspended_since_.value_or(os::tick()) - began_);
}

std::optional<Duration> Supervisor::warning_time() const { return agent::warning_time(time_limit_, warning_); }

Result<> Supervisor::prepare() {
    const auto& job = launch_->job;
    began_ = os::tick();
    auto ready = os::make_private_folder(protocol::scratch_folder(job));
    if (ready) ready = setting_->furnish(*launch_);
    if (ready && job.spec.is_batch()) ready = os::write_file(launch_->script_path, launch_->script, 0700);
    if (ready) return {};
    // A node is paid for by the hour, and nobody frees space on it.
    if (os::is_full_disk(ready.error()) && job.spec.backend().is_local) return ready;
    note_ = ready.error().what;
    exit_ = {.code = 1};
    script_.reset();
    return {};
}

void Supervisor::begin() {
    if (!script_) return;
    if (const auto started = script_->start(); !started) note_ = started.error().what;
    if (launch_->job.spec.backend().is_local && !os::can_give(0, launch_->inheritance))
        script_->complain("stint: warning: the job has lower limits or more niceness than its submitter, since a shell "
                          "with those has started the controller meanwhile; run 'stint controller stop'\n");
}

void Supervisor::withdraw() {
    os::remove_file(launch_->script_path);
    os::remove_tree(protocol::scratch_folder(launch_->job));
    setting_->clear_away(*launch_);
}

void Supervisor::plan_script() {
    const auto& job = launch_->job;
    protocol::StartStep script{.commands = {script_command(*launch_)},
                               .streams = dialects::stream_paths(job),
                               .work_dir = job.spec.work_dir,
                               .inheritance = job_inheritance(*launch_, variables_)};
    setting_->adapt_script(*launch_, script);
    script_.emplace(*launch_, script_step(job), std::move(script),
                    Share{job.placement.cpus, job.placement.gpus, {launch_->bind_cpus ? job.placement.cpus : Cpus{}}},
                    std::bind_front(tell_, PartId{StepId::Batch}));
    script_->plan();
}

Result<std::optional<PartId>> Supervisor::reserve_step(const protocol::StartStep& request) {
    if (kill_at_ || exit_) return fail(Fault::AlreadyFinished, "the job is ending");
    if (suspended_since_) return std::nullopt;
    return steps_.reserve(request, clock());
}

std::vector<RunningStep*> Supervisor::find(PartId id) {
    if (id.step != StepId::Batch) return steps_.find(id);
    return script_ ? std::vector{&*script_} : std::vector<RunningStep*>{};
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

void Supervisor::signal(const protocol::Signal& signal, std::optional<std::uint32_t> node) {
    using enum protocol::Signal::Target;
    if (signal.step && signal.step != StepId::Batch) {
        for (auto* step : find({*signal.step, node})) {
            if (signal.number == SIGKILL) step->announce_stop(StopCause::Cancelled, true);
            step->signal_all(signal.number);
        }
    } else if (signal.target == Everything) {
        signal_everything(signal.number);
    } else if (signal.target == Script || signal.step) {
        if (script_) script_->signal_tasks(signal.number);
    } else {
        for (const auto* step : steps_.all()) step->signal_all(signal.number);
        if (launch_->job.spec.backend().has_own_steps) signal_outsiders(os::descendants(getpid()), signal.number);
    }
}

void Supervisor::begin_ending(Duration grace) {
    const auto kill_at = clock() + std::min<Duration>(grace, launch_->kill_wait);
    if (!kill_at_) {
        set_suspended(false);
        for (auto* step : steps_.all()) step->announce_stop(cause_.value_or(StopCause::Cancelled), false);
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

void Supervisor::stop_step(PartId id, StopCause cause) {
    if (!kill_at_) steps_.stop(id, cause, clock());
}

void Supervisor::relinquish(ExitStatus exit) { exit_ = exit_.value_or(exit); }

protocol::Measurements Supervisor::measure() { return measure(os::descendants(getpid())); }

void Supervisor::sample() {
    const auto all = os::descendants(getpid());
    measure(all);
    if (!meter_) return;
    if (launch_->job.spec.backend().has_own_steps) outsiders_.look(launch_->inheritance.environment, all);
    auto cpu_time = os::children_cpu_time() + outsiders_.cpu_time();
    for (const auto& process : all) cpu_time += process.user_cpu + process.system_cpu;
    auto memory = script_ ? script_->memory_in_use() : Bytes{};
    for (const auto* step : steps_.all()) memory.count += step->memory_in_use().count;
    memory.count += outsiders_.memory().count;
    if (const auto profile = meter_->sample(cpu_time, memory)) record_(*profile);
}

protocol::Measurements Supervisor::measure(const std::vector<os::Process>& all) {
    protocol::Measurements measurements;
    if (script_) {
        auto& script = measurements.steps.emplace_back(script_->measure(all, measurements.pids.emplace_back()));
        if (meter_) script.energy = meter_->energy_of(StepId::Batch);
    }
    steps_.measure(all, measurements);
    return measurements;
}

void Supervisor::watch(os::Poller& poller, const std::function<bool(PartId)>& is_congested) {
    steps_.watch(poller, is_congested);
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
        if (guard_) wake(next_memory_look_);
    }
    wake(steps_.next_deadline());
}

void Supervisor::reap() {
    const auto is_out_of_memory = [this] {
        const bool is = guard_ && guard_->kernel_has_killed();
        has_lost_process_ = has_lost_process_ || is;
        return is;
    };
    while (const auto reaped = os::reap()) {
        if (reaped->pid == epilog_) kill_at_ = clock();
        const auto steps = steps_.all();
        const auto takes = [&](RunningStep* step) { return step->on_exit(*reaped, is_out_of_memory); };
        if ((script_ && takes(&*script_)) || epilog_ || std::ranges::any_of(steps, takes)) continue;
        if (script_) script_->charge(reaped->usage);
        else if (!steps.empty()) steps.back()->charge(reaped->usage);
    }
}

// For a process that was no task, so its parent alone saw how it ended.
void Supervisor::note_kernel_kill() {
    if (!guard_ || has_lost_process_ || !guard_->has_lost_process()) return;
    has_lost_process_ = true;
    if (script_) script_->mark_out_of_memory(setting_->kernel_kill_notice(launch_->job, StepId::Batch));
}

void Supervisor::guard_memory() {
    if (!guard_ || kill_at_ || clock() < next_memory_look_) return;
    auto& guard = *guard_;
    note_kernel_kill();
    std::optional<MemoryGuard::Overrun> overrun;
    const auto cost = cost_of([&] { overrun = guard.look(os::descendants(getpid())); });
    next_memory_look_ = clock() + std::max(memory_period, cost * (guard.is_over_request() ? overrun_cost_ratio
                                                                                          : sample_cost_ratio / 5));
    if (!overrun) return;
    sample(); // so that the accounts show it
    const auto used = overrun->used;
    note_ = fmt("it used {} MiB and had asked for {} MiB{}", used.count >> 20U, guard.request().count >> 20U,
                overrun->is_node_short ? ", when the node ran short" : "");
    auto notice = setting_->memory_notice(launch_->job, used, guard.request());
    if (script_) script_->mark_out_of_memory(std::exchange(notice, {}));
    for (auto* step : steps_.all()) step->mark_out_of_memory(std::exchange(notice, {}));
    cause_ = StopCause::OutOfMemory;
    signal_everything(SIGKILL);
    begin_ending({});
}

void Supervisor::advance_job() {
    const auto now = clock();
    if (script_ && script_->tasks_have_ended()) relinquish(script_->record().exit);
    if (exit_ && !exit_->ok() && !kill_at_) note_kernel_kill();
    if (exit_ && !epilog_) begin_ending(leftover_grace);
    if (const auto warn_at = warning_time(); !kill_at_ && warning_ && warn_at && now >= *warn_at) {
        using enum protocol::Signal::Target;
        signal({.number = warning_->signal, .target = warning_->to_script ? Script : Steps});
        warning_.reset();
    }
    guard_memory();
    if (time_limit_ && now >= *time_limit_) stop(StopCause::TimeLimit);
    if (terminate_at_ && now >= *terminate_at_) {
        terminate_at_.reset();
        signal_everything(SIGTERM);
    }
    if (kill_at_ && now >= *kill_at_) signal_everything(SIGKILL);
    if (now >= next_sample_)
        next_sample_ = now + std::max(sample_period, cost_of([this] { sample(); }) * sample_cost_ratio);
}

bool Supervisor::start_epilog() {
    if (launch_->epilog.empty() || epilog_) return false;
    const auto& job = launch_->job;
    const auto nothing = os::open_file("/dev/null", O_RDWR);
    os::Command command{.inheritance = job_inheritance(*launch_, variables_)};
    command.directory = os::exists(job.spec.work_dir) ? job.spec.work_dir : "/tmp";
    command.streams.fill(nothing ? nothing->get() : STDERR_FILENO);
    if (const auto files = script_ ? script_->output_files() : std::array{-1, -1}; files[0] >= 0 && files[1] >= 0) {
        std::ranges::copy(files, command.streams.begin() + 1);
    }
    add_agent_variables(command.inheritance.environment, *launch_, job.placement.gpus);
    slurm::add_exit_variables(command.inheritance.environment, exit_.value_or(ExitStatus{}));
    const auto pid = set_epilog(command, launch_->epilog).and_then([&](const os::Fd&) { return os::spawn(command); });
    if (!pid) note_ = "the epilog did not run: " + pid.error().what;
    epilog_ = pid.value_or(0);
    terminate_at_.reset();
    kill_at_ = clock() + epilog_limit;
    return pid.has_value();
}

std::optional<Outcome> Supervisor::advance() {
    reap();
    steps_.advance(clock(), kill_at_.has_value());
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
    if (meter_) record_(meter_->finish(os::children_cpu_time() + outsiders_.cpu_time()));
    // As in Slurm, a job that was stopped has no exit code of its own; its steps have theirs.
    Outcome outcome{cause_ ? ExitStatus{} : exit_.value_or(ExitStatus{}),
                    steps_.worst(),
                    cause_,
                    booted_ + os::uptime(),
                    note_,
                    ClockMark{booted_, os::clock_mark().slept}};
    if (has_lost_process_ && !cause_)
        std::tie(outcome.cause, outcome.note) =
            std::pair(StopCause::OutOfMemory, "the kernel killed one of its processes for want of memory");
    if (outcome.cause == StopCause::OutOfMemory) outcome.exit = out_of_memory;
    if (script_) {
        auto record = script_->finish();
        if (meter_) record.energy = meter_->energy_of(StepId::Batch);
        const auto [output, error] = script_->output_files();
        const auto wound_up =
            setting_->wind_up({launch_, &variables_, &record, &outcome, output, error, os::children_cpu_time()});
        if (const auto failure = wound_up ? script_->failure() : wound_up.error().what; !failure.empty()) {
            if (!outcome.cause && outcome.exit.ok()) outcome.exit.code = 1;
            if (outcome.note.empty()) outcome.note = failure;
        }
        record_step_(0, record);
    }
    setting_->clear_away(*launch_);
    os::remove_tree(protocol::scratch_folder(launch_->job));
    return outcome;
}

} // namespace stint::agent
