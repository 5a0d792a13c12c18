#include "cli/submitting.hpp"

#include "cli/console.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"
#include "os/socket.hpp"
#include "os/spawn.hpp"
#include "protocol/command_links.hpp"

#include "cli/rehearsing.hpp"
#include <csignal>
#include <fcntl.h>
#include <unistd.h>

namespace stint::cli {
namespace {

std::unexpected<Error> revoked() { return fail(Fault::AlreadyFinished, "the job was cancelled"); }

Result<Job> await_start(const protocol::Home& home, JobId id, const os::Signals& signals,
                        std::optional<os::Tick> deadline) {
    bool interrupted = false;
    const auto watch = [&](os::Poller& poller) {
        signals.watch(poller,
                      [&](int number) { interrupted = interrupted || (number != SIGCHLD && number != SIGWINCH); });
        poller.wake_at(deadline);
    };
    const auto is_over = [&] { return interrupted || (deadline && os::tick() >= *deadline); };
    auto reply = TRY(protocol::await_reply(home, protocol::AwaitStart{id}, {watch, is_over}));
    if (reply) return protocol::expect<Job>(std::move(*reply));
    return interrupted ? revoked() : fail(Fault::Busy, "the job could not start in time");
}

Result<> lend_launcher(const protocol::Home& home) {
    const auto draft = fmt("{}for-{}", home.launcher_stem(), getpid());
    const auto listener = TRY(os::listen_at(draft));
    const auto log = TRY(os::open_file(home.file("controller.log"), O_WRONLY | O_CREAT | O_APPEND, 0600));
    const auto program = protocol::stint_program();
    const auto pid = os::spawn({.program = program,
                                .arguments = {program, "launcher", home.state(), home.config(), home.sockets(), "lent"},
                                .inheritance = {.umask = 077},
                                .streams = {listener.get(), log.get(), log.get()}});
    if (pid && rename(draft.c_str(), fmt("{}{}", home.launcher_stem(), *pid).c_str()) == 0) return {};
    auto error = pid ? os::system_error("create", draft) : std::unexpected(pid.error());
    os::remove_file(draft);
    return error;
}

} // namespace

Result<protocol::Accepted> submit_job(const protocol::Home& home, protocol::Submit request) {
    request.spec.commands = protocol::linked_commands();
    const bool has_error_file = request.spec.is_batch() && !request.dry_run;
    protocol::Request asked(std::move(request));
    const auto ask = [&] {
        auto accepted = protocol::converse(home, asked).and_then(protocol::expect<protocol::Accepted, protocol::Reply>);
        if (accepted && !has_error_file) tell_changes(accepted->changes);
        return accepted;
    };
    if (auto accepted = ask(); accepted || accepted.error().fault != Fault::NeedsLauncher) return accepted;
    // One that is started inside a job would end with it.
    if (!os::variable(protocol::agent_variable)) TRY(lend_launcher(home));
    std::get<protocol::Submit>(asked).has_lent_launcher = true;
    return ask();
}

Result<dialects::Caller> describe_caller(std::string_view command, const Words& words) {
    const auto work_dir = TRY(os::current_directory());
    dialects::Caller caller{os::current_inheritance(), work_dir, os::host_name(), words};
    caller.command_line.emplace(caller.command_line.begin(), command);
    return caller;
}

Result<> await_handover(const protocol::Home& home, const protocol::Accepted& accepted, std::string_view command,
                        bool quiet) {
    if (!accepted.is_for_engine) return {};
    const auto job = TRY(protocol::ask(home, protocol::AwaitHandover{accepted.id}));
    if (job.state == State::Failed && !job.started) return fail(Fault::Refused, job.note);
    if (job.state != State::Pending || job.reason == Reason::Resources) return {};
    const auto why = fmt("{}{}{}", slurm::reason_text(job), job.note.empty() ? "" : ": ", job.note);
    if (job.reason == Reason::NeedsLogin || job.reason == Reason::EngineUnreachable) {
        print_error(fmt("{}: warning: job {} waits on this machine, and is not yet at {} ({})\n", command,
                        to_string(job.id), job.spec.backend().name, why));
    } else if (!quiet && !job.is_sent()) {
        advise(command,
               fmt("job {} waits on this machine, which must be on for it to start ({})", to_string(job.id), why));
    } else if (!quiet && !job.note.empty()) {
        advise(command, fmt("this machine may have to be on for job {} to start: {}", to_string(job.id), job.note));
    }
    return {};
}

std::string describe(const protocol::Rent& rent) {
    const auto& machine = rent.machine;
    const auto nodes = fmt("{} x {}{}", rent.nodes, machine.name, machine.is_spot ? " (spot)" : "");
    if (!machine.hourly) return nodes + "; its price is not known";
    const auto most = rent.most && rent.longest
                          ? fmt("at most {} in {}", rent.most->text(), slurm::short_duration(*rent.longest))
                          : "with no time limit there is no maximum";
    const auto idle =
        rent.keep_warm > Seconds{} && rent.most_idle
            ? fmt("; then up to {} for {} idle", rent.most_idle->text(), slurm::short_duration(rent.keep_warm))
            : "";
    return fmt("{} at {} an hour each; {}, estimated from the list price{}", nodes, machine.hourly->text(), most, idle);
}

void advise_on_submission(std::string_view command, const Words& ignored, const protocol::Accepted& accepted) {
    if (accepted.rent) advise(command, describe(*accepted.rent));
    for (const auto& line : ignored) advise(command, "ignored: " + line);
    for (const auto& error : accepted.set_aside) {
        if (!is_unknown_name(error.fault)) advise(command, "the job cannot start as it is: " + error.what);
    }
}

void Allocation::relinquish(ExitStatus exit) {
    agent.send(protocol::ToAgent(protocol::Relinquish{exit}));
    while (protocol::receive_from<protocol::FromAgent>(protocol::the_agent, agent)) {}
}

Result<Allocation> await_allocation(const protocol::Home& home, JobId id, const os::Signals& signals,
                                    const Waiting& waiting) {
    const protocol::AwaitStart glance{id, false};
    if (TRY(protocol::ask(home, glance)).state == State::Pending) {
        if (waiting.patience != Seconds{} && waiting.on_queued) waiting.on_queued(id);
        const auto job =
            await_start(home, id, signals, waiting.patience.transform([](Seconds time) { return os::tick() + time; }));
        if (!job) {
            (void)protocol::ask(home, protocol::Control{{{.id = id}}, Event(event::Cancel{})});
            return std::unexpected(job.error());
        }
        if (is_active(job->state) && waiting.on_unqueued) waiting.on_unqueued(id);
    }
    if (!waiting.claims) return Allocation{.id = id};
    // The agent may be a moment behind, when a new controller has to launch the job again.
    while (true) {
        auto agent = protocol::call_agent(home.agent_socket(id), protocol::Claim{});
        if (auto granted = agent ? protocol::hear_agent<protocol::Granted>(*agent) : std::unexpected(agent.error())) {
            return Allocation{id, std::move(*agent), std::move(granted->variables)};
        }
        if (!is_active(TRY(protocol::ask(home, glance)).state)) return revoked();
        os::pause_for(std::chrono::milliseconds(20));
    }
}

} // namespace stint::cli
