#include "cli/step_relay.hpp"

#include "cli/console.hpp"
#include "core/overloaded.hpp"
#include "dialects/slurm/values.hpp"

#include <csignal>
#include <cstring>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr auto failure_window = std::chrono::milliseconds(100);

} // namespace

Result<os::Signals> StepRelay::catch_signals() {
    return os::Signals::catch_these({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPIPE});
}

Result<ExitStatus> StepRelay::run_step(const std::string& socket, protocol::StartStep step, const os::Signals& signals,
                                       Settings settings) {
    const protocol::ToAgent request(std::move(step));
    StepRelay relay(TRY(protocol::call_agent(socket, request)), signals, std::move(settings));
    relay.call_again_ = [&] { return protocol::call_agent(socket, request); };
    return relay.run();
}

void StepRelay::say(std::string_view text) const {
    if (!settings_.quiet) print_error(fmt("{}: {}\n", settings_.command, text));
}

std::string StepRelay::step_name() const {
    return fmt("StepId={}.{}", to_string(settings_.job), started_ ? slurm::step_label(started_->step.id) : "?");
}

void StepRelay::begin(const protocol::StepStarted& started) {
    started_ = started;
    input_wanted_ = settings_.send_input;
    if (was_queued_) say("Step created for " + step_name());
    if (settings_.is_verbose) {
        std::map<std::string, std::vector<TaskIndex>> by_node;
        for (TaskIndex task = 0; task < started.step.tasks; ++task)
            by_node[task < started.task_nodes.size() ? started.task_nodes[task] : started.node].push_back(task);
        for (const auto& [node, tasks] : by_node)
            say(fmt("launching {} on host {}, {} tasks: [{}]", step_name(), node, tasks.size(),
                    slurm::tasks_text(TaskSet::of(tasks))));
    }
    if (settings_.terminal) raw_input_.emplace();
}

void StepRelay::show_lines(std::uint32_t task, bool is_error, std::string_view lines) {
    const auto text =
        settings_.label && started_ ? slurm::labelled(lines, task, started_->step.tasks) : std::string(lines);
    // A closed pipe arrives as SIGPIPE.
    if (!written_ || os::write_all(is_error ? STDERR_FILENO : STDOUT_FILENO, text) || errno == EPIPE) return;
    written_ = os::system_error("write", is_error ? "the step's errors" : "the step's output");
    if (!settings_.owns_step) ended_ = true;
    else if (!std::exchange(stopping_, true)) send(protocol::StopStep{});
}

void StepRelay::show(const protocol::Output& output) {
    const auto& [task, is_error, bytes] = output;
    if ((is_error ? settings_.only_errors_of : settings_.only_output_of).value_or(task) != task) return;
    const bool alone = started_ && started_->step.tasks == 1;
    if (!settings_.label && (settings_.unbuffered || settings_.terminal || alone))
        return show_lines(task, is_error, bytes);
    show_lines(task, is_error, partial_lines_[{task, is_error}].add(bytes));
}

void StepRelay::report_failures() {
    report_failures_at_.reset();
    const auto step = started_.value_or(protocol::StepStarted{});
    std::map<std::pair<std::string, int>, std::vector<TaskIndex>> by_end; // by node and status; a signal is below zero
    for (const auto& [task, exit] : std::exchange(failures_, {}))
        by_end[{task < step.task_nodes.size() ? step.task_nodes[task] : step.node,
                exit.signal != 0 ? -exit.signal : exit.code}]
            .push_back(task);
    for (auto& [end, tasks] : by_end) {
        const auto& [node, status] = end;
        print_error(fmt("{}: error: {}: task{} {}: {}\n", settings_.command, node, tasks.size() > 1 ? "s" : "",
                        slurm::tasks_text(TaskSet::of(tasks)),
                        status == -out_of_memory.signal ? "Out Of Memory"
                        : status < 0                    ? strsignal(-status)
                                                        : fmt("Exited with exit code {}", status)));
    }
}

void StepRelay::on_task_end(const protocol::TaskEnded& ended) {
    worst_ = worse(worst_, ended.exit == out_of_memory ? ExitStatus{.code = 1} : ended.exit);
    if (settings_.on_task_end) return settings_.on_task_end(ended);
    if (const auto wait = settings_.wait_after_first_exit; wait && ended_tasks_.empty())
        end_others_at_ = os::tick() + *wait;
    ended_tasks_.push_back(ended.task);
    if (settings_.is_verbose)
        say(fmt("task {} of {} has ended with status {}", ended.task, step_name(), ended.exit.shell_code()));
    if (ended.exit.ok() || !settings_.owns_step) return;
    failures_.push_back(ended);
    report_failures_at_ = report_failures_at_.value_or(os::tick() + failure_window);
}

void StepRelay::end_other_tasks() {
    end_others_at_.reset();
    const auto step = started_.value_or(protocol::StepStarted{}).step;
    const auto ended = TaskSet::of(ended_tasks_);
    say(fmt("First task exited {}s ago", settings_.wait_after_first_exit.value_or(Seconds{}).count()));
    for (const auto& [tasks, state] :
         {std::pair(TaskSet{{{0, step.tasks - 1}}}.without(ended), "running"), std::pair(ended, "exited")})
        say(fmt("{} task{} {}: {}", step_name(), tasks.size() > 1 ? "s" : "", slurm::tasks_text(tasks), state));
    say("Terminating " + step_name());
    send(protocol::Signal{.number = SIGKILL, .step = step.id});
}

Result<> StepRelay::take(const protocol::FromAgent& message) {
    if (const auto* error = std::get_if<Error>(&message)) return std::unexpected(*error);
    std::visit(Overloaded{[&](protocol::StepQueued queued) {
                              if (queued.is_dropped) next_call_ = os::tick() + protocol::pause_after(++refusals_);
                              if (std::exchange(was_queued_, true)) return;
                              say(fmt("Job {} step creation temporarily disabled, retrying (Requested nodes are busy)",
                                      to_string(settings_.job)));
                          },
                          [&](const protocol::StepStarted& started) { begin(started); },
                          [&](const protocol::Output& output) { show(output); },
                          [&](protocol::InputWanted) { input_wanted_ = settings_.send_input; },
                          [&](const protocol::TaskEnded& ended) { on_task_end(ended); },
                          [&](const protocol::Abort& failure) {
                              if (!std::exchange(aborted_, aborted_.value_or(failure.exit)))
                                  print_error(
                                      fmt("{}: error: {}: {}\n", settings_.command, step_name(), failure.reason));
                          },
                          [&](protocol::StepEnded) { ended_ = true; }, [](const auto&) {}},
               message);
    return {};
}

void StepRelay::on_interrupt() {
    const bool is_second = last_interrupt_ && os::tick() - *last_interrupt_ < Seconds(1);
    last_interrupt_ = os::tick();
    if (!is_second && !settings_.abort_on_first_interrupt && !settings_.pass_interrupts) {
        return say("interrupt (one more within 1 sec to abort)");
    }
    say("sending Ctrl-C to " + step_name());
    send(protocol::Signal{.number = std::exchange(stopping_, is_second) ? SIGKILL : SIGINT,
                          .step = started_.value_or(protocol::StepStarted{}).step.id});
    if (!settings_.pass_interrupts || is_second) send(protocol::StopStep{});
}

void StepRelay::on_signal(int number) {
    if (number == SIGWINCH) return send(protocol::Resize{os::window_size(STDIN_FILENO)});
    if (!started_ || !settings_.owns_step) {
        worst_ = {.signal = number};
        ended_ = true;
    } else if (number == SIGINT) {
        on_interrupt();
    } else if (number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM) {
        send(protocol::Signal{.number = number, .step = started_->step.id});
    } else if (!std::exchange(stopping_, true)) {
        if (number != SIGPIPE) say("forcing job termination");
        send(protocol::StopStep{});
    }
}

void StepRelay::send_input() {
    if (const auto bytes = os::read_some(settings_.input)) {
        // The end of a visitor's input is not the end of the step's.
        if (!bytes->empty() || settings_.owns_step) send(protocol::Input{std::string(*bytes)});
        input_wanted_ = false;
        settings_.send_input = !bytes->empty();
    }
}

Result<ExitStatus> StepRelay::run() {
    for (protocol::StallWatch stall(protocol::the_agent); true;) {
        while (const auto message = agent_.take<protocol::FromAgent>()) TRY(take(*message));
        if (ended_) break;
        if (next_call_ && call_again_ && os::tick() >= *next_call_) {
            next_call_.reset();
            agent_ = TRY(call_again_());
        }
        if (!agent_.is_open() && !next_call_)
            return started_ ? fail(Fault::System, "the job's agent has gone")
                            : fail(Fault::AlreadyFinished, "the job has ended");
        if (report_failures_at_ && os::tick() >= *report_failures_at_) report_failures();
        if (end_others_at_ && os::tick() >= *end_others_at_) end_other_tasks();
        os::Poller poller;
        signals_->watch(poller, [this](int number) { on_signal(number); });
        agent_.watch(poller);
        stall.watch(poller, agent_);
        poller.wake_at(next_call_);
        if (input_wanted_ && (settings_.input != STDIN_FILENO || os::may_read_input()))
            poller.on_readable(settings_.input, [this] { send_input(); });
        else if (input_wanted_)
            poller.wake_after(std::chrono::milliseconds(250)); // until it is in the foreground again
        poller.wake_at(report_failures_at_);
        poller.wake_at(end_others_at_);
        poller.wait();
    }
    raw_input_.reset();
    for (auto& [source, lines] : partial_lines_) show_lines(source.first, source.second, lines.rest());
    report_failures();
    TRY(written_);
    return aborted_ && aborted_ != out_of_memory ? *aborted_ : worst_;
}

} // namespace stint::cli
