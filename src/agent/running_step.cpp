#include "agent/running_step.hpp"

#include "dialects/all/settings.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <csignal>
#include <unistd.h>

namespace stint::agent {
namespace {

// Slurm's mark for a task whose files could not be opened.
constexpr ExitStatus streams_failed{.signal = 53};

void add(TaskUsage& total, const TaskUsage& more) {
    total.user_cpu += more.user_cpu;
    total.system_cpu += more.system_cpu;
    total.peak_memory = std::max(total.peak_memory, more.peak_memory);
    total.read.count += more.read.count;
    total.written.count += more.written.count;
    total.page_faults += more.page_faults;
}

} // namespace

RunningStep::RunningStep(const protocol::Launch& launch, Step record, protocol::StartStep request, Share share,
                         Listener tell)
    : launch_(&launch), record_(std::move(record)), request_(std::move(request)),
      part_(request_.part.value_or(protocol::StepPart{record_.id, {launch.job.placement.node}, {record_.tasks}})),
      share_(std::move(share)), tell_(std::move(tell)), tasks_(record_.tasks) {
    record_.usage.resize(record_.tasks);
}

std::string RunningStep::path_of(const std::string& pattern, std::uint32_t index) const {
    if (request_.streams.are_paths) return pattern;
    return slurm::expand_file_name(pattern, launch_->job, record_.id, rank(index), request_.work_dir);
}

Result<os::Fd> RunningStep::open_shared(const std::string& pattern, std::uint32_t index) {
    const auto path = path_of(pattern, index);
    const bool is_first = opened_.insert(path).second && !std::ranges::contains(part_.emptied, pattern);
    return open_output(lookup(launch_->stand_ins, plain_path(path)).value_or(path),
                       !is_first || request_.streams.append);
}

Result<std::array<os::Fd, 3>> RunningStep::open_streams(std::uint32_t index) {
    auto& task = tasks_[index];
    const auto& names = request_.streams;
    std::array<os::Fd, 3> theirs;
    if (request_.terminal && rank(index) == 0) {
        auto terminal = TRY(os::open_pseudo_terminal(*request_.terminal));
        os::set_nonblocking(terminal.master);
        task.input = TRY(os::duplicate(terminal.master.get()));
        task.output = std::move(terminal.master);
        for (auto& stream : theirs) stream = TRY(os::duplicate(terminal.slave.get()));
        return theirs;
    }
    const auto output = [&](const std::string& name, os::Fd& relayed, os::Fd& file) -> Result<os::Fd> {
        if (request_.terminal) return open_output("/dev/null", true);
        if (!name.empty()) {
            file = TRY(open_shared(name, index));
            if (!request_.label_files) return os::duplicate(file.get());
        }
        auto pipe = TRY(os::make_pipe());
        os::set_nonblocking(relayed = std::move(pipe.read));
        return std::move(pipe.write);
    };
    theirs[1] = TRY(output(names.output, task.output, task.output_file));
    theirs[2] = TRY(output(names.error.empty() ? names.output : names.error, task.error, task.error_file));
    if (!names.input.empty()) {
        theirs[0] = TRY(open_input(path_of(names.input, index)));
    } else if (request_.terminal || request_.input_task.value_or(rank(index)) != rank(index)) {
        theirs[0] = TRY(open_input("/dev/null"));
    } else {
        auto pipe = TRY(os::make_pipe());
        os::set_nonblocking(task.input = std::move(pipe.write));
        theirs[0] = std::move(pipe.read);
    }
    return theirs;
}

void RunningStep::add_slurm_variables(Environment& environment, std::uint32_t index) const {
    const auto& job = launch_->job;
    if (record_.id != StepId::Batch) {
        for (auto& [name, value] : slurm::job_variables(job)) environment.insert_or_assign(name, std::move(value));
        const auto job_tasks = lookup(environment, "SLURM_NTASKS");
        slurm::add_step_shape(environment, part_, request_.resources);
        if (request_.keep_task_count && job_tasks)
            environment["SLURM_NTASKS"] = environment["SLURM_NPROCS"] = *job_tasks;
        if (!share_.gpus.empty()) environment["SLURM_STEP_GPUS"] = join(share_.gpus, ",");
    }
    slurm::add_task_variables(environment, job, record_, part_, index);
}

os::Command RunningStep::command_for(std::uint32_t index) {
    const auto& job = launch_->job;
    os::Command command{
        .arguments = request_.commands[std::min<std::size_t>(rank(index), request_.commands.size() - 1)],
        .inheritance = index + 1 < tasks_.size() ? request_.inheritance : std::move(request_.inheritance),
        .directory = request_.work_dir,
        .own_terminal = request_.terminal && rank(index) == 0,
        .cpus = launch_->bind_cpus ? share_.cpus : std::vector<std::uint32_t>{}};
    auto& environment = command.inheritance.environment;
    auto gpus = share_.gpus;
    if (const std::size_t each = request_.gpus_per_task; each != 0 && (index + 1) * each <= gpus.size()) {
        gpus.erase(gpus.begin(), gpus.begin() + static_cast<std::ptrdiff_t>(index * each));
        gpus.resize(each);
    }
    if (slurm::has_slurm_variables(job.spec)) {
        command.pid_variable = slurm::task_pid_variable;
        add_slurm_variables(environment, index);
    } else if (job.spec.cloud.service == Service::Slurm && record_.id != StepId::Batch) {
        environment["SLURMD_NODENAME"] = job.placement.node; // it came with the first node's
    }
    dialects::setting_of(job.spec).add_task_variables(environment, part_, rank(index));
    add_agent_variables(environment, *launch_, gpus);
    // The steps of a batch job inherit what its script got from the prolog.
    const bool needs_prolog = record_.id == StepId::Batch || !job.spec.is_batch();
    command.arguments =
        with_prolog(needs_prolog ? launch_->prolog : "", with_task_prolog(request_.task_prolog, command.arguments));
    return command;
}

Result<> RunningStep::start() {
    Result<> result;
    const auto node_error = dialects::setting_of(launch_->job.spec).node_error();
    for (std::uint32_t index = 0; index < tasks_.size(); ++index) {
        const auto streams = open_streams(index);
        if (!streams) {
            complain(index, fmt("{}{}\n", node_error, streams.error().what));
            result = std::unexpected(streams.error());
            end_task(index, record_.id == StepId::Batch ? streams_failed : ExitStatus{.code = 1});
            continue;
        }
        auto command = index == 0 && planned_ ? std::move(*planned_) : command_for(index);
        if (access(command.directory.c_str(), X_OK) != 0) {
            complain(index, fmt("{}couldn't chdir to `{}': {}: going to /tmp instead\n", node_error, command.directory,
                                os::describe_errno(errno)));
            command.directory = "/tmp";
        }
        auto& environment = command.inheritance.environment;
        if (!os::same_file(environment["PWD"], command.directory)) environment["PWD"] = command.directory;
        const auto& name = command.arguments[0];
        // As srun does, a program in the working directory is found without a ./ before it.
        command.program = os::find_program(name, environment["PATH"] + ":.", command.directory).value_or("");
        command.streams = {(*streams)[0].get(), (*streams)[1].get(), (*streams)[2].get()};
        if (const auto pid = os::spawn(command)) {
            tasks_[index].pid = *pid;
            tasks_[index].running = true;
        } else {
            const int number = pid.error().status;
            complain(index, fmt("{}execve(): {}: {}\n", node_error,
                                record_.id == StepId::Batch ? fmt("bad interpreter({})", name) : name,
                                os::describe_errno(number)));
            end_task(index, {.code = number});
        }
    }
    return result;
}

void RunningStep::complain(std::uint32_t index, const std::string& text) {
    if (const auto& file = tasks_[index].error_file) (void)os::write_all(file.get(), text);
    else tell_(protocol::Output{rank(index), true, text});
}

bool RunningStep::relay(std::uint32_t index, bool is_error) {
    auto& stream = is_error ? tasks_[index].error : tasks_[index].output;
    const auto bytes = stream ? os::read_some(stream.get()) : std::nullopt;
    if (!bytes) return false;
    if (const auto& file = is_error ? tasks_[index].error_file : tasks_[index].output_file) {
        auto& lines = tasks_[index].lines[is_error ? 1 : 0];
        (void)os::write_all(file.get(), slurm::labelled(bytes->empty() ? lines.rest() : lines.add(*bytes), rank(index),
                                                        part_.all_tasks()));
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
    if (all_taken && any_reader && std::exchange(input_awaited_, false)) tell_(protocol::InputWanted{});
}

void RunningStep::resize(os::WindowSize size) const {
    if (request_.terminal && tasks_[0].output) os::resize_window(tasks_[0].output.get(), size);
}

void RunningStep::end_task(std::uint32_t index, ExitStatus exit) {
    tasks_[index].running = false;
    tasks_[index].input.close();
    push_input();
    record_.exit = worse(record_.exit, exit);
    drain(index);
    tell_(protocol::TaskEnded{rank(index), exit});
}

bool RunningStep::on_exit(const os::Reaped& reaped) {
    const auto task =
        std::ranges::find_if(tasks_, [&](const Task& known) { return known.running && known.pid == reaped.pid; });
    if (task == tasks_.end()) return false;
    const auto index = static_cast<std::uint32_t>(task - tasks_.begin());
    add(record_.usage[index], reaped.usage);
    end_task(index, reaped.exit);
    return true;
}

void RunningStep::charge(const TaskUsage& usage) { add(record_.usage[0], usage); }

std::vector<std::vector<os::Process>> RunningStep::processes(const std::vector<os::Process>& all) const {
    std::map<pid_t, std::size_t> owners; // by a process's id, which is also that of a session that it leads
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
        if (tasks_[index].pid != 0) owners[tasks_[index].pid] = index;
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
        if (task.running) kill(task.pid, number);
    }
}

void RunningStep::signal_all(int number) const {
    if (!os::has_children()) return;
    for (const auto& of_task : processes(os::descendants(getpid()))) {
        for (const auto& process : of_task) kill(process.pid, number);
    }
}

void RunningStep::announce_stop(StopCause cause, bool by_user) {
    if (tasks_have_ended() || std::exchange(stopping_, true)) return;
    record_.cancelled_by_user = by_user;
    const auto& job = launch_->job;
    if (record_.id == StepId::Batch)
        complain(0, dialects::setting_of(job.spec).stop_notice(job, cause, os::now() - record_.started));
    else if (job.spec.dialect == Dialect::Slurm) complain(0, slurm::stop_notice(job, record_.id, cause, os::now()));
}

Step RunningStep::measure(const std::vector<std::vector<os::Process>>& processes) {
    auto so_far = record_;
    memory_in_use_ = {};
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
        TaskUsage live;
        Bytes address_space;
        for (const auto& process : processes[index]) {
            const auto [read, written] = os::disk_traffic(process.pid);
            add(live, {process.user_cpu, process.system_cpu, {}, read, written, process.page_faults, {}});
            // Forked workers share most of their pages, which must not be counted once for each.
            const auto shared_out = processes[index].size() > 1 ? os::proportional_memory(process.pid) : std::nullopt;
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
    tell_(protocol::StepEnded{});
    record_.ended = os::now();
    record_.state = record_.exit.signal != 0 ? State::Cancelled
                    : record_.exit.code != 0 ? State::Failed
                                             : State::Completed;
    if (record_.cancelled_by_user) record_.state = State::Cancelled;
    return record_;
}

bool RunningStep::tasks_have_ended() const { return std::ranges::none_of(tasks_, &Task::running); }
bool RunningStep::any_task_has_ended() const { return !std::ranges::all_of(tasks_, &Task::running); }

std::array<int, 2> RunningStep::output_files() const {
    return {tasks_[0].output_file.get(), tasks_[0].error_file.get()};
}

} // namespace stint::agent
