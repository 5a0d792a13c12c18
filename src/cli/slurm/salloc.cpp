#include "cli/slurm/submission.hpp"
#include "dialects/common/signals.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "os/files.hpp"
#include "os/spawn.hpp"

#include <csignal>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr std::string_view salloc_usage =
    "salloc [OPTIONS] [COMMAND [ARGUMENTS]]\n"
    "Holds resources while a command, or your shell, runs. srun there starts steps in them.";
constexpr std::string_view salloc_refusal = "Job submit/allocate failed";

// As Slurm does, a revoked allocation ends a command that has no terminal, and leaves a person's shell alone.
std::optional<int> signal_on_revocation(const slurm::JobOptions& options) {
    if (!options.has("kill-command") && isatty(STDIN_FILENO) == 1) return std::nullopt;
    return dialects::parse_signal(options.value("kill-command").value_or("")).value_or(SIGTERM);
}

ExitStatus wait_for_command(pid_t pid, Allocation& allocation, const os::Signals& signals,
                            const slurm::JobOptions& options) {
    for (std::optional<ExitStatus> exit;;) {
        while (const auto message = allocation.agent.take<protocol::FromAgent>()) {
            const auto* revoked = std::get_if<protocol::Revoked>(&*message);
            if (revoked == nullptr) continue;
            const auto id = to_string(allocation.id);
            print_error(
                revoked->cause == StopCause::TimeLimit
                    ? fmt("salloc: Job {} has exceeded its time limit and its allocation has been revoked.\n", id)
                    : fmt("salloc: Job allocation {} has been revoked.\n", id));
            if (const auto number = signal_on_revocation(options); number && !exit) kill(pid, *number);
        }
        if (exit) return *exit;
        os::Poller poller;
        allocation.agent.watch(poller);
        signals.watch(poller, [&](int number) {
            if (!exit && (number == SIGTERM || number == SIGHUP))
                kill(pid, SIGHUP); // the terminal's own signals reach it anyway
            while (const auto reaped = os::reap()) {
                if (reaped->pid == pid) exit = reaped->exit;
            }
        });
        poller.wait();
    }
}

} // namespace

Result<int> salloc(const Words& words) {
    const slurm::JobOptionTable table(slurm::Salloc);
    const auto caller = TRY(describe_caller("salloc", words));
    slurm::JobOptions options{.now = os::now()};
    TRY(table.apply_variables(options, caller.inheritance.environment));
    auto command = TRY(table.apply(options, words));
    if (answered_about_itself([&](std::string_view name) { return options.has(name); }, salloc_usage, table.syntax()))
        return 0;
    if (command.empty()) command = {os::variable("SHELL").value_or(os::current_user().shell)};

    TRY(refuse_pasted_dash(command[0]));
    auto request = TRY(prepare(options, caller, salloc_refusal));
    if (!options.has("job-name")) request.spec.name = options.has("no-shell") ? "no-shell" : "interactive";
    request.spec.command = command[0];
    const auto directory = request.spec.work_dir;
    const auto say = [&](const std::string& text) {
        if (!options.has("quiet")) print_error(fmt("salloc: {}\n", text));
    };
    const auto signals = TRY(os::Signals::catch_these({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}));
    auto allocation =
        TRY(allocate(TRY(home_for(options)), std::move(request), options, signals,
                     {"salloc", salloc_refusal,
                      [&](JobId id) {
                          say("Pending job allocation " + to_string(id));
                          say(fmt("job {} queued and waiting for resources", to_string(id)));
                      },
                      [&](JobId id) { say(fmt("job {} has been allocated resources", to_string(id))); }}));
    say("Granted job allocation " + to_string(allocation.id));
    if (options.has("no-shell")) return 0;

    auto inheritance = caller.inheritance;
    slurm::forget_enclosing_job(inheritance.environment);
    for (const auto& [name, value] : allocation.variables) inheritance.environment[name] = value;
    const auto program = os::find_program(command[0], inheritance.environment["PATH"], directory).value_or("");
    const auto pid = os::spawn({.program = program,
                                .arguments = command,
                                .inheritance = inheritance,
                                .directory = directory,
                                .own_session = false});
    if (!pid)
        print_error(fmt("salloc: error: Unable to exec command \"{}\": {}\n", command[0],
                        os::describe_errno(pid.error().status)));
    const auto exit = pid ? wait_for_command(*pid, allocation, signals, options) : ExitStatus{.code = 1};
    if (allocation.agent.is_open()) say("Relinquishing job allocation " + to_string(allocation.id));
    allocation.relinquish(exit);
    return exit.shell_code();
}

} // namespace stint::cli
