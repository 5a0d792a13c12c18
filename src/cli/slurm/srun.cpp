#include "cli/slurm/submission.hpp"
#include "cli/step_relay.hpp"
#include "core/limits.hpp"
#include "os/files.hpp"
#include "os/spawn.hpp"

#include <sys/wait.h>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view srun_usage =
    "srun [OPTIONS] COMMAND [ARGUMENTS]\n"
    "Runs tasks as a step of the enclosing job, or outside one, as a job of their own.";
constexpr std::string_view srun_refusal = "Unable to allocate resources";

Result<std::vector<Words>> task_commands(const slurm::JobOptions& options, const Words& operands) {
    if (!options.has("multi-prog")) return std::vector<Words>(1, operands);
    const auto tasks = std::min(TRY(slurm::requested_resources(options)).task_count(), limits::step_tasks);
    return slurm::parse_multi_prog(TRY(os::read_file(operands[0], limits::script_bytes)), tasks,
                                   {operands.begin() + 1, operands.end()});
}

// srun's own --prolog or --epilog, which is given the step's command.
void run_hook(const std::optional<std::string>& program, const slurm::Caller& caller, Words command) {
    if (!program || *program == "none") return;
    command.insert(command.begin(), *program);
    const auto pid = os::spawn({.program = *program,
                                .arguments = command,
                                .inheritance = caller.inheritance,
                                .directory = caller.directory,
                                .own_session = false});
    if (pid) waitpid(*pid, nullptr, 0);
    else print_error(slurm::error_message("srun", pid.error(), false));
}

Error step_refusal(const Error& error, JobId job) {
    if (error.fault == Fault::TooManyNodes || error.fault == Fault::TooManyGpus) return {Fault::Input, error.what};
    if (error.fault == Fault::System) return error;
    const bool is_worded = error.fault == Fault::TooManyCpus || error.fault == Fault::TooMuchMemory;
    return {Fault::Input, fmt("Unable to create step for job {}: {}", to_string(job),
                              is_worded ? error.what : slurm::refusal_text(error))};
}

Result<ExitStatus> run_step(const std::string& socket, JobId job, protocol::StartStep step,
                            const slurm::JobOptions& options, const slurm::Caller& caller, const os::Signals& signals) {
    if (options.has("pty")) step.terminal = os::window_size(STDIN_FILENO);
    const auto task_of = [](std::string& name) {
        const auto task = parse_number<std::uint32_t>(name);
        if (task) name.clear();
        return task;
    };
    const StepRelay::Settings settings{.command = "srun",
                                       .job = job,
                                       .label = options.has("label"),
                                       .unbuffered = options.has("unbuffered"),
                                       .quiet = options.has("quiet"),
                                       .terminal = options.has("pty"),
                                       .send_input = step.streams.input.empty(),
                                       .abort_on_first_interrupt = options.has("quit-on-interrupt"),
                                       .pass_interrupts = options.has("disable-status"),
                                       .only_output_of = task_of(step.streams.output),
                                       .only_errors_of = task_of(step.streams.error)};
    step.label_files = settings.label;
    const auto command = step.commands.front();
    run_hook(options.value("prolog"), caller, command);
    const auto exit = StepRelay::run_step(socket, std::move(step), signals, settings);
    run_hook(options.value("epilog"), caller, command);
    if (!exit) return std::unexpected(step_refusal(exit.error(), job));
    return *exit;
}

// Inside a job its agent is at hand, and the controller is not needed.
Result<Enclosing> find_enclosing_job(const std::string& name, const slurm::JobOptions& options) {
    if (!os::variable(protocol::conductor_variable).value_or("/").starts_with('/'))
        return fail(Fault::System, "on Azure, a step can be started only from the job's first node");
    const auto ref = slurm::parse_job_ref(name);
    if (const auto own = enclosing_job(); own && to_string(own->id) == name) return *own;
    const auto home = TRY(home_for(options));
    const auto job = ref ? running_job(home, *ref) : fail(Fault::UnknownJob, "");
    if (job && job->spec.is_remote())
        return fail(Fault::System, "a step of a job on Azure can be started only from inside that job");
    if (job) return Enclosing{job->id, home.agent_socket(job->id)};
    if (job.error().fault == Fault::System) return std::unexpected(job.error());
    const auto what = job.error().fault == Fault::AlreadyFinished
                          ? fmt("Slurm job {} has expired", name)
                          : fmt("Unable to confirm allocation for job {}: {}", name, slurm::refusal_text(job.error()));
    return fail(Fault::Input,
                what + '\n' +
                    slurm::bare("srun: Check SLURM_JOB_ID environment variable. Expired or invalid job " + name));
}

Result<int> run_as_job(const slurm::JobOptions& options, const slurm::Caller& caller, protocol::StartStep step,
                       const os::Signals& signals) {
    const auto home = TRY(home_for(options));
    auto request = TRY(prepare(options, caller, srun_refusal));
    request.spec.name = step.name;
    request.spec.command = step.commands.front().front();
    request.spec.streams = {};
    if (request.dry_run) {
        report_dry_run("srun", options, TRY(submit(home, std::move(request), options, srun_refusal)));
        return 0;
    }
    const auto saying = [&](std::string_view news) {
        return [&options, news](JobId id) {
            if (!options.has("quiet")) print_error(fmt("srun: job {} {}\n", to_string(id), news));
        };
    };
    auto allocation = TRY(
        allocate(home, std::move(request), options, signals,
                 {srun_refusal, saying("queued and waiting for resources"), saying("has been allocated resources")}));
    step.resources.memory.reset(); // it has all of the job's
    const auto exit =
        run_step(home.agent_socket(allocation.id), allocation.id, std::move(step), options, caller, signals);
    allocation.relinquish(exit.value_or(ExitStatus{.code = 1}));
    return exit.transform(&ExitStatus::shell_code);
}

} // namespace

Result<int> srun(const Words& words) {
    const slurm::JobOptionTable table(slurm::Srun);
    const auto caller = TRY(describe_caller("srun", words));
    slurm::JobOptions first{.now = os::now()};
    const auto operands = TRY(table.apply(first, words));
    if (answered_about_itself([&](std::string_view name) { return first.has(name); }, srun_usage, table.syntax()))
        return 0;
    if (first.value("mpi") == "list") {
        print("MPI plugin types are...\n\tnone\n");
        return 0;
    }
    if (operands.empty()) return fail(Fault::Input, slurm::fatal("No command given to execute."));
    TRY(refuse_pasted_dash(operands[0]));
    const auto enclosing = first.has("test-only")
                               ? std::nullopt
                               : first.value("jobid").or_else([] { return os::variable("SLURM_JOB_ID"); });
    slurm::JobOptions options{.now = first.now};
    TRY(table.apply_variables(options, caller.inheritance.environment, enclosing.has_value()));
    if (first.has("ntasks-per-node") && !first.has("ntasks"))
        options.values.erase("ntasks"); // the job's count gives way
    TRY(table.apply(options, words));

    auto step = TRY(slurm::make_step(options, caller, TRY(task_commands(options, operands)), enclosing.has_value()));
    if (options.has("multi-prog") && !options.has("job-name")) step.name = os::base_name(operands[0]);
    const auto signals = TRY(StepRelay::catch_signals());
    if (!enclosing) return run_as_job(options, caller, std::move(step), signals);
    const auto job = TRY(find_enclosing_job(*enclosing, options));
    return TRY(run_step(job.socket, job.id, std::move(step), options, caller, signals)).shell_code();
}

} // namespace stint::cli
