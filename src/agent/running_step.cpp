#include "agent/running_step.hpp"

#include "dialects/all/settings.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"
#include "protocol/job_folders.hpp"

#include <algorithm>
#include <csignal>
#include <unistd.h>

namespace stint::agent {
namespace {

void add(TaskUsage& total, const TaskUsage& more) {
    total.user_cpu += more.user_cpu;
    total.system_cpu += more.system_cpu;
    total.peak_memory = std::max(total.peak_memory, more.peak_memory);
    total.read.count += more.read.count;
    total.written.count += more.written.count;
    total.page_faults += more.page_faults;
}

} // namespace

std::optional<Duration> warning_time(std::optional<Duration> limit, const std::optional<Warning>& warning) {
    if (!limit || !warning) return std::nullopt;
    // Never at once, when nothing could have set a handler yet.
    return std::max<Duration>(*limit - warning->lead, std::min<Duration>(*limit / 2, Seconds(10)));
}

RunningStep::RunningStep(const protocol::Launch& launch, Step record, protocol::StartStep request, Share share,
                         Listener tell)
    : launch_(&launch), record_(std::move(record)), request_(std::move(request)),
      part_(request_.part.value_or(protocol::StepPart{record_.id, {launch.job.placement.node}, {record_.tasks}})),
      share_(std::move(share)), tell_(std::move(tell)), tasks_(record_.tasks) {
    record_.usage.resize(record_.tasks);
    if (request_.mpi == protocol::MpiOffer::None) return;
    mpi::Layout layout{request_.world, part_, {}, protocol::scratch_folder(launch.job)};
    for (const auto& application : request_.applications) layout.applications.push_back(application.tasks);
    if (layout.applications.empty()) layout.applications = {part_.all_tasks()};
    world_.emplace(std::move(layout), request_.mpi, tell_);
}

void RunningStep::complain(std::uint32_t index, const std::string& text) {
    if (const auto& file = tasks_[index].error_file) (void)os::write_all(file.get(), text);
    else tell_(protocol::Output{rank(index), true, text});
}

// Its output is lost, so nothing is gained by going on.
void RunningStep::check_written(const Result<>& written) {
    if (written || is_aborted_) return;
    abort(record_.exit.ok() ? ExitStatus{.code = 1} : record_.exit);
    if (record_.id == StepId::Batch) failure_ = written.error().what;
    else tell_(protocol::Abort{record_.exit, written.error().what});
}

void RunningStep::abort(ExitStatus exit) {
    if (!std::exchange(is_aborted_, true)) record_.exit = exit;
}

void RunningStep::advance() {
    const auto failure = world_ ? world_->advance() : std::nullopt;
    // Ranks that are being stopped do not finalize, and that is no news.
    if (!failure || stopping_ || is_aborted_) return;
    abort(failure->exit);
    tell_(*failure);
}

void RunningStep::take_gathered(const protocol::Gathered& gathered) {
    if (world_) world_->take_gathered(gathered);
}

void RunningStep::mark_out_of_memory(const std::string& notice) {
    if (!std::exchange(is_out_of_memory_, true)) complain(notice);
}

bool RunningStep::relay(std::uint32_t index, bool is_error) {
    auto& stream = is_error ? tasks_[index].error : tasks_[index].output;
    const auto bytes = stream ? os::read_some(stream.get()) : std::nullopt;
    if (!bytes) return false;
    if (const auto& file = is_error ? tasks_[index].error_file : tasks_[index].output_file) {
        auto& lines = tasks_[index].lines[is_error ? 1 : 0];
        const auto text =
            slurm::labelled(bytes->empty() ? lines.rest() : lines.add(*bytes), rank(index), part_.all_tasks());
        check_written(os::write_all(file.get(), text) ? Result<>() : os::system_error("write", "the step's output"));
    } else if (!bytes->empty()) {
        tell_(protocol::Output{rank(index), is_error, std::string(*bytes)});
    }
    if (bytes->empty()) stream.close();
    return static_cast<bool>(stream);
}

void RunningStep::drain(std::uint32_t index) {
    // Bounded by the largest pipe, in case a process that outlives the task keeps writing.
    constexpr int most_reads = 256;
    for (const bool is_error : {false, true}) {
        for (int reads = 0; reads < most_reads && relay(index, is_error);) ++reads;
    }
}

void RunningStep::watch(os::Poller& poller, bool relay_output) {
    if (world_) world_->watch(poller);
    for (std::uint32_t index = 0; index < tasks_.size(); ++index) {
        const auto& task = tasks_[index];
        if (!task.unsent_input.empty()) poller.on_writable(task.input.get(), [this] { push_input(); });
        if (!relay_output) continue;
        poller.on_readable(task.output.get(), [this, index] { relay(index, false); });
        poller.on_readable(task.error.get(), [this, index] { relay(index, true); });
    }
}

void RunningStep::feed(const std::string& input) {
    input_ended_ = input_ended_ || input.empty();
    input_awaited_ = !input.empty();
    // A terminal has no end to close: its reader is told by a Ctrl-D.
    for (auto& task : tasks_) task.unsent_input += input.empty() && request_.terminal ? "\x04" : input;
    push_input();
}

void RunningStep::push_input() {
    bool all_taken = true;
    bool any_reader = false;
    for (auto& task : tasks_) {
        if (task.input && !task.unsent_input.empty()) {
            if (const auto count = os::write_some(task.input.get(), task.unsent_input))
                task.unsent_input.erase(0, *count);
            else task.input.close();
        }
        if (input_ended_ && task.unsent_input.empty() && !request_.terminal) task.input.close();
        if (!task.input) task.unsent_input.clear();
        all_taken = all_taken && task.unsent_input.empty();
        any_reader = any_reader || task.input;
    }
    if (all_taken && (any_reader || request_.part) && std::exchange(input_awaited_, false))
        tell_(protocol::InputWanted{any_reader});
}

void RunningStep::resize(os::WindowSize size) const {
    if (request_.terminal && tasks_[0].output) os::resize_window(tasks_[0].output.get(), size);
}

void RunningStep::end_task(std::uint32_t index, ExitStatus exit) {
    tasks_[index].running = false;
    tasks_[index].input.close();
    push_input();
    if (!is_aborted_) record_.exit = worse(record_.exit, exit);
    if (world_) world_->note_end(rank(index), exit);
    drain(index);
    tell_(protocol::TaskEnded{rank(index), exit});
}

bool RunningStep::on_exit(const os::Reaped& reaped, const std::function<bool()>& is_out_of_memory) {
    const auto task = std::ranges::find_if(tasks_, [&](const Task& known) {
        return known.running && (known.epilog_pid != 0 ? known.epilog_pid : known.pid) == reaped.pid;
    });
    if (task == tasks_.end()) return false;
    const auto index = static_cast<std::uint32_t>(task - tasks_.begin());
    add(record_.usage[index], reaped.usage);
    if (task->epilog_pid == 0) {
        // A shell passes on that its command was killed.
        const bool was_killed = reaped.exit.shell_code() == ExitStatus{.signal = SIGKILL}.shell_code();
        if (was_killed && !stopping_ && !is_aborted_ && is_out_of_memory())
            mark_out_of_memory(dialects::setting_of(launch_->job.spec).kernel_kill_notice(launch_->job, record_.id));
        task->exit = was_killed && is_out_of_memory_ ? out_of_memory : reaped.exit;
        if (start_epilog(index)) return true;
    } else if (!reaped.exit.ok()) {
        complain(index, fmt("{}TaskEpilog failed status={}\n", slurm::node_error, reaped.exit.shell_code()));
    }
    end_task(index, task->exit);
    return true;
}

void RunningStep::charge(const TaskUsage& usage) { add(record_.usage[0], usage); }

std::vector<std::vector<os::Process>> RunningStep::processes(const std::vector<os::Process>& all) const {
    std::map<pid_t, std::size_t> owners; // by a process's id, which is also that of a session that it leads
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
        if (tasks_[index].pid != 0) owners[tasks_[index].pid] = index;
        if (tasks_[index].epilog_pid != 0) owners[tasks_[index].epilog_pid] = index;
    }
    std::vector<std::vector<os::Process>> by_task(tasks_.size());
    for (const auto& process : all) {
        auto owner = owners.find(process.session);
        if (owner == owners.end()) owner = owners.find(process.parent);
        if (owner == owners.end()) continue;
        by_task[owners[process.pid] = owner->second].push_back(process);
    }
    return by_task;
}

void RunningStep::signal_tasks(int number) const {
    for (const auto& task : tasks_) {
        if (task.running && task.epilog_pid == 0) kill(task.pid, number);
    }
}

void RunningStep::signal_all(int number) const {
    if (!os::has_children()) return;
    // The script may have thousands of children, which are none of a step's.
    const auto is_own = [this](const os::Process& child) {
        return std::ranges::any_of(tasks_, [&](const Task& task) {
            return task.pid == child.session || task.pid == child.pid || task.epilog_pid == child.session;
        });
    };
    for (const auto& of_task : processes(os::descendants(getpid(), is_own))) {
        for (const auto& process : of_task) kill(process.pid, number);
    }
}

void RunningStep::announce_stop(StopCause cause, bool by_user) {
    if (tasks_have_ended() || std::exchange(stopping_, true)) return;
    record_.cancelled_by_user = by_user;
    const auto& job = launch_->job;
    if (record_.id == StepId::Batch)
        complain(0, dialects::setting_of(job.spec).stop_notice(
                        job, cause, began_at_ - record_.started + std::chrono::floor<Duration>(os::tick() - began_)));
    else if (job.spec.dialect == Dialect::Slurm) complain(0, slurm::stop_notice(job, record_.id, cause, os::now()));
}

Step RunningStep::measure(const std::vector<os::Process>& all, std::vector<std::int32_t>& pids) {
    const auto processes = this->processes(all);
    auto so_far = record_;
    memory_in_use_ = {};
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
        TaskUsage live;
        Bytes address_space;
        for (const auto& process : processes[index]) {
            const auto [read, written] = os::disk_traffic(process.pid);
            add(live, {process.user_cpu, process.system_cpu, {}, read, written, process.page_faults, {}});
            pids.push_back(process.pid);
            // Forked workers and ranks share many of their pages, which must not be counted once for each.
            const bool shares = processes[index].size() > 1 || part_.all_tasks() > 1;
            const auto shared_out = shares ? os::proportional_memory(process.pid) : std::nullopt;
            live.peak_memory.count += shared_out.value_or(process.resident).count;
            address_space.count += process.address_space.count;
        }
        memory_in_use_.count += live.peak_memory.count;
        auto& peaks = record_.usage[index];
        peaks.peak_memory = std::max(peaks.peak_memory, live.peak_memory);
        if (!processes[index].empty())
            peaks.peak_address_space = std::max(peaks.peak_address_space.value_or(Bytes{}), address_space);
        add(so_far.usage[index] = peaks, live);
    }
    return so_far;
}

Step RunningStep::finish() {
    for (std::uint32_t index = 0; index < tasks_.size(); ++index) drain(index);
    for (const auto& task : tasks_) {
        for (const auto* file : {&task.output_file, &task.error_file}) {
            if (*file) check_written(os::confirm_written(file->get(), "the output"));
        }
    }
    tell_(protocol::StepEnded{});
    const auto now = os::now();
    record_.ended = now;
    // The clock may have been set meanwhile, or the machine have slept. The script's start is the job's, a moment
    // earlier.
    if (const auto started = now - std::chrono::floor<Duration>(os::tick() - began_);
        std::chrono::abs(started - began_at_) >= Seconds(1))
        record_.started += started - began_at_;
    record_.state = record_.exit.signal != 0 ? State::Cancelled
                    : record_.exit.code != 0 ? State::Failed
                                             : State::Completed;
    if (record_.cancelled_by_user) record_.state = State::Cancelled;
    if (is_out_of_memory_) std::tie(record_.state, record_.exit) = std::pair(State::OutOfMemory, out_of_memory);
    return record_;
}

bool RunningStep::tasks_have_ended() const { return std::ranges::none_of(tasks_, &Task::running); }
std::array<int, 2> RunningStep::output_files() const {
    return {tasks_[0].output_file.get(), tasks_[0].error_file.get()};
}

} // namespace stint::agent
