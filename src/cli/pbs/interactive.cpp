#include "cli/pbs/interactive.hpp"

#include "cli/pbs/shared.hpp"
#include "cli/step_relay.hpp"
#include "cli/submitting.hpp"
#include "dialects/pbs/job_start.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

#include <unistd.h>

namespace stint::cli::pbs_cli {

Result<int> run_interactive(const protocol::Home& home, protocol::Submit request, Words command) {
    if (command.empty()) command = {pbs::shell_of(request.spec)};
    request.spec.owner = os::own_process();
    request.spec.command = command.front();
    request.spec.streams = {};
    protocol::StartStep step{.name = os::base_name(command.front()),
                             .commands = {pbs::after_login(command, request.inheritance.environment)},
                             .overlap = true,
                             .inheritance = request.inheritance};
    if (isatty(STDIN_FILENO) == 1) step.terminal = os::window_size(STDIN_FILENO);

    const auto signals = TRY(StepRelay::catch_signals());
    const auto accepted = TRY(submit_job(home, std::move(request)));
    const auto id = pbs::id_text(accepted.id, false, {}, accepted.cluster);
    print(fmt("qsub: waiting for job {} to start\n", id));
    TRY(flush());
    auto allocation = TRY(await_allocation(home, accepted.id, signals, {}).transform_error([&](const Error& error) {
        return error.fault == Fault::AlreadyFinished ? Error{Fault::Input, fmt("job {} apparently deleted", id)}
                                                     : error;
    }));
    print(fmt("qsub: job {} ready\n\n", id));
    TRY(flush());

    for (const auto& [name, value] : allocation.variables) step.inheritance.environment[name] = value;
    step.work_dir = step.inheritance.environment["PBS_JOBDIR"];
    const StepRelay::Settings settings{.command = "qsub",
                                       .job = accepted.id,
                                       .quiet = true,
                                       .terminal = step.terminal.has_value(),
                                       .abort_on_first_interrupt = true,
                                       .on_task_end = [](const protocol::TaskEnded&) {}};
    const auto exit = StepRelay::run_step(home.agent_socket(accepted.id), std::move(step), signals, settings);
    allocation.relinquish(exit.value_or(ExitStatus{.code = 1}));
    if (const auto job = protocol::ask(home, protocol::AwaitEnd{accepted.id}); job && job->state == State::TimedOut)
        print_error("=>> PBS: job killed: walltime exceeded limit\n");
    print(fmt("\nqsub: job {} completed\n", id));
    return exit.transform(&ExitStatus::shell_code);
}

} // namespace stint::cli::pbs_cli
