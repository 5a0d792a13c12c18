// How a step's tasks get their streams, variables and commands.
#include "agent/running_step.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/slurm/cpu_binding.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::agent {
namespace {

// Slurm's mark for a task whose files could not be opened.
constexpr ExitStatus streams_failed{.signal = 53};

std::optional<std::uint32_t> cpus_of_application(const protocol::StartStep& request, std::uint32_t rank) {
    for (const auto& application : request.applications) {
        if (rank < application.tasks) return application.cpus_per_task;
        rank -= application.tasks;
    }
    return std::nullopt;
}

} // namespace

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

void RunningStep::add_slurm_variables(Inheritance& inheritance, std::uint32_t index) const {
    auto& environment = inheritance.environment;
    const auto& job = launch_->job;
    if (record_.id != StepId::Batch) {
        for (auto& [name, value] : slurm::job_variables(job)) environment.insert_or_assign(name, std::move(value));
        const auto job_tasks = lookup(environment, "SLURM_NTASKS");
        slurm::add_step_shape(environment, part_, request_.resources);
        if (request_.keep_task_count && job_tasks)
            environment["SLURM_NTASKS"] = environment["SLURM_NPROCS"] = *job_tasks;
        environment["SLURM_UMASK"] = fmt("{:04o}", inheritance.umask);
        if (!share_.gpus.empty()) environment["SLURM_STEP_GPUS"] = join(share_.gpus, ",");
        if (const auto cpus = cpus_of_application(request_, rank(index)))
            environment["SLURM_CPUS_PER_TASK"] = std::to_string(*cpus);
        if (request_.binding.unit > protocol::CpuBinding::Unit::Job) {
            Words masks(share_.bound.size());
            std::ranges::transform(share_.bound, masks.begin(), mask_text);
            slurm::add_binding_variables(environment, request_.binding, masks);
        }
    }
    slurm::add_task_variables(environment, job, record_, part_, index, inheritance.niceness.value_or(0));
}

os::Command RunningStep::command_for(std::uint32_t index) {
    const auto& job = launch_->job;
    os::Command command{
        .arguments = request_.commands[std::min<std::size_t>(rank(index), request_.commands.size() - 1)],
        .inheritance = index + 1 < tasks_.size() ? request_.inheritance : std::move(request_.inheritance),
        .directory = request_.work_dir,
        .own_terminal = request_.terminal && rank(index) == 0,
        .cpus = share_.bound.at(index)};
    auto& environment = command.inheritance.environment;
    auto gpus = share_.gpus;
    if (const std::size_t each = request_.gpus_per_task; each != 0 && (index + 1) * each <= gpus.size()) {
        gpus.erase(gpus.begin(), gpus.begin() + static_cast<std::ptrdiff_t>(index * each));
        gpus.resize(each);
    }
    mpi::forget_enclosing_world(environment);
    if (slurm::has_slurm_variables(job.spec)) {
        command.pid_variable = slurm::task_pid_variable;
        add_slurm_variables(command.inheritance, index);
    } else if (job.spec.backend().has_own_steps && record_.id != StepId::Batch) {
        environment["SLURMD_NODENAME"] = job.placement.node; // it came with the first node's
    }
    dialects::setting_of(job.spec).add_task_variables(environment, part_, rank(index));
    add_agent_variables(environment, *launch_, gpus);
    command.arguments = with_task_prolog(request_.task_prolog, std::move(command.arguments));
    return command;
}

Result<pid_t> RunningStep::spawn(os::Command command, std::uint32_t index, const std::array<os::Fd, 3>& streams) {
    if (!request_.task_epilog.empty()) tasks_[index].epilog = command;
    // The steps of a batch job inherit what its script got from the prolog.
    const bool needs_prolog = record_.id == StepId::Batch || !launch_->job.spec.is_batch();
    const auto prolog = TRY(add_prolog(command, needs_prolog ? launch_->prolog : ""));
    const auto text = TRY(pass_text(command, protocol::private_descriptor, request_.private_text));
    const auto pmi = world_ ? TRY(world_->add_rank(rank(index), command)) : os::Fd();
    // As srun does, a program in the working directory is found without a ./ before it.
    const auto path = command.inheritance.environment["PATH"] + ":.";
    command.program = os::find_program(command.arguments[0], path, command.directory).value_or("");
    command.streams = {streams[0].get(), streams[1].get(), streams[2].get()};
    const auto pid = TRY(os::spawn(command));
    if (request_.binding.is_verbose)
        complain(index, slurm::binding_report(launch_->job, rank(index), index, pid,
                                              mask_text(command.cpus.empty() ? os::allowed_cpus() : command.cpus),
                                              request_.binding.unit > protocol::CpuBinding::Unit::Job));
    return pid;
}

bool RunningStep::start_epilog(std::uint32_t index) {
    auto& task = tasks_[index];
    auto command = std::exchange(task.epilog, std::nullopt);
    if (!command) return false;
    const auto pid = [&] -> Result<pid_t> {
        const auto nothing = TRY(open_output("/dev/null", true));
        command->arguments = {command->program = os::absolute_path(request_.task_epilog, command->directory)};
        command->streams.fill(nothing.get());
        command->own_terminal = false;
        return os::spawn(*command);
    }();
    if (!pid) complain(index, fmt("{}TaskEpilog: {}\n", slurm::node_error, pid.error().what));
    task.epilog_pid = pid.value_or(0);
    return pid.has_value();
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
        if (const auto& rehearsal = launch_->job.spec.rehearsal; rehearsal && record_.id == StepId::Batch) {
            for (const auto& change : rehearsal->changes) complain(index, fmt("{}{}\n", rehearsal_lead, change));
        }
        auto command = index == 0 && planned_ ? std::move(*planned_) : command_for(index);
        if (access(command.directory.c_str(), X_OK) != 0) {
            complain(index, fmt("{}couldn't chdir to `{}': {}: going to /tmp instead\n", node_error, command.directory,
                                os::describe_errno(errno)));
            command.directory = "/tmp";
        }
        auto& environment = command.inheritance.environment;
        if (!os::same_file(environment["PWD"], command.directory)) environment["PWD"] = command.directory;
        const auto name = command.arguments[0];
        if (const auto pid = spawn(std::move(command), index, *streams)) {
            tasks_[index].pid = *pid;
            tasks_[index].running = true;
        } else {
            const int number = errno;
            complain(index, fmt("{}execve(): {}: {}\n", node_error,
                                record_.id == StepId::Batch ? fmt("bad interpreter({})", name) : name,
                                os::describe_errno(number)));
            end_task(index, {.code = number});
        }
    }
    return result;
}

} // namespace stint::agent
