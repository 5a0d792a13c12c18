#include "cli/slurm/sbcast.hpp"
#include "cli/slurm/submission.hpp"
#include "cli/step_relay.hpp"
#include "core/limits.hpp"
#include "dialects/common/containers.hpp"
#include "dialects/slurm/applications.hpp"
#include "os/files.hpp"
#include "os/spawn.hpp"
#include "protocol/job_folders.hpp"

#include "dialects/common/exports.hpp"
#include <sys/wait.h>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view srun_usage =
    "srun [OPTIONS] COMMAND [ARGUMENTS] [: [SIZES] COMMAND [ARGUMENTS]]...\n"
    "Runs tasks as a step of the enclosing job, or outside one, as a job of their own.";
constexpr std::string_view srun_refusal = "Unable to allocate resources";

Result<std::vector<Words>> task_commands(const slurm::JobOptions& options, const Words& operands) {
    if (!options.has("multi-prog")) return std::vector<Words>(1, operands);
    const auto tasks = std::min(TRY(slurm::requested_resources(options)).task_count(), limits::step_tasks);
    return slurm::parse_multi_prog(TRY(os::read_text(operands[0], limits::list_bytes)), tasks,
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

// For --bcast. The step then runs the copies.
Result<> send_programs(const Enclosing& job, protocol::StartStep& step, const std::string& place,
                       const slurm::Caller& caller, const os::Signals& signals) {
    const auto& environment = caller.inheritance.environment;
    const auto own = enclosing_job().value_or(Enclosing{}).id == job.id;
    const auto scratch = own ? lookup(environment, protocol::scratch_variable) : std::nullopt;
    Environment copies;
    for (auto& command : step.commands) {
        auto& copy = copies[command[0]];
        if (copy.empty()) {
            const auto source =
                os::find_program(command[0], lookup(environment, "PATH").value_or("") + ":.", step.work_dir);
            if (!source) return fail(Fault::System, fmt("--bcast: there is no program {}", command[0]));
            const auto name = os::base_name(*source);
            copy = place.empty() ? fmt("{}/slurm_bcast_{}_{}", scratch.value_or(step.work_dir), to_string(job.id), name)
                   : place.ends_with('/') ? os::absolute_path(place + name, step.work_dir)
                                          : os::absolute_path(place, step.work_dir);
            if (copies.size() > 1 && !place.empty() && !place.ends_with('/'))
                return fail(Fault::System, "--bcast: several programs need a folder, which ends with /");
            TRY(broadcast(job, {os::absolute_path(*source, step.work_dir), copy, true}, signals));
        }
        command[0] = copy;
    }
    return {};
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
                                       .only_errors_of = task_of(step.streams.error),
                                       .is_verbose = options.has("verbose"),
                                       .wait_after_first_exit = step.wait_after_first_exit};
    step.label_files = settings.label;
    const auto command = step.commands.front();
    if (const auto place = options.value("bcast")) TRY(send_programs({job, socket}, step, *place, caller, signals));
    run_hook(options.value("prolog"), caller, command);
    const auto exit = StepRelay::run_step(socket, std::move(step), signals, settings);
    run_hook(options.value("epilog"), caller, command);
    if (!exit) return std::unexpected(step_refusal(exit.error(), job));
    return *exit;
}

Result<int> run_as_job(const slurm::JobOptions& options, const slurm::Caller& caller, protocol::StartStep step,
                       const os::Signals& signals) {
    const auto home = TRY(home_for(options));
    auto request = TRY(prepare(options, caller, srun_refusal));
    request.spec.name = step.name;
    request.spec.command = step.commands.front().front();
    request.spec.streams = {};
    if (request.dry_run) {
        if (options.rehearses) make_rehearsal(request, options.changes);
        report_dry_run("srun", options, TRY(submit(home, std::move(request), options, srun_refusal)));
        return 0;
    }
    const auto saying = [&](std::string_view state) {
        return [&options, state](JobId id) {
            if (!options.has("quiet")) print_error(fmt("srun: job {} {}\n", to_string(id), state));
        };
    };
    auto allocation = TRY(allocate(
        home, std::move(request), options, signals,
        {"srun", srun_refusal, saying("queued and waiting for resources"), saying("has been allocated resources")}));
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
    slurm::JobOptions first{.now = os::now(),
                            .rehearses = dialects::asks_for_rehearsal(caller.inheritance.environment)};
    const auto operands = TRY(table.apply(first, words));
    if (answered_about_itself([&](std::string_view name) { return first.has(name); }, srun_usage, table.syntax()))
        return 0;
    if (first.value("mpi") == "list") {
        print("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\nspecific pmix plugin versions available: pmix_v5\n");
        return 0;
    }
    if (operands.empty()) return fail(Fault::Input, slurm::fatal("No command given to execute."));
    TRY(refuse_pasted_dash(operands[0]));
    const auto enclosing = first.has("test-only")
                               ? std::nullopt
                               : first.value("jobid").or_else([] { return os::variable("SLURM_JOB_ID"); });
    slurm::JobOptions options{.now = first.now, .rehearses = first.rehearses};
    TRY(table.apply_variables(options, caller.inheritance.environment, enclosing.has_value()));
    if (first.has("ntasks-per-node") && !first.has("ntasks"))
        options.values.erase("ntasks"); // the job's count gives way
    TRY(table.apply(options, words));

    auto applications = slurm::has_applications(operands) && !options.has("multi-prog")
                            ? TRY(slurm::join_applications(table, first, operands, options))
                            : slurm::Applications{TRY(task_commands(options, operands))};
    auto step = TRY(slurm::make_step(options, caller, std::move(applications.commands), enclosing.has_value()));
    step.applications = std::move(applications.sizes);
    if (options.has("multi-prog") && !options.has("job-name")) step.name = os::base_name(operands[0]);
    const auto signals = TRY(StepRelay::catch_signals());
    if (!enclosing) return run_as_job(options, caller, std::move(step), signals);
    report_options("srun", options);
    tell_changes(options.changes);
    TRY(dialects::check_step_container(options.spec.cloud, os::variable(dialects::container_variable).value_or("")));
    const auto job = TRY(find_running_job(*enclosing, split_list(options.value("clusters").value_or(""))));
    return TRY(run_step(job.socket, job.id, std::move(step), options, caller, signals)).shell_code();
}

} // namespace stint::cli
