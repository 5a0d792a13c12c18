#include "os/foreground.hpp"
#include "os/fd.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace stint::os {
namespace {

bool asks_to_stop(int number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    return action.sa_handler != SIG_IGN &&
           (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT);
}

} // namespace

Foreground::Foreground() {
    for (const int number :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGCONT, SIGWINCH, SIGCHLD})
        sigaddset(&passed_, number);
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&passed_, number);
    const struct sigaction reap_children{};
    sigaction(SIGCHLD, &reap_children, &original_child_action_);
    sigprocmask(SIG_BLOCK, &passed_, &original_mask_);
}

Result<Reaped> Foreground::run(const std::string& program, Words arguments, const Environment& environment, int kept) {
    auto variables = assignments_of(environment);
    const auto argument_pointers = pointers_to(arguments);
    const auto variable_pointers = pointers_to(variables);
    auto failure = TRY(make_pipe());
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) return system_error("run", program);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); // the one signal that cannot be passed on
        if (kept >= 0) fcntl(kept, F_SETFD, 0);
        sigaction(SIGCHLD, &original_child_action_, nullptr);
        sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
        if (getppid() == parent) execvpe(program.c_str(), argument_pointers.data(), variable_pointers.data());
        (void)write_all(failure.write.get(), std::to_string(errno));
        _exit(1);
    }
    failure.write.close();
    if (const auto number = parse_number<int>(read_all(failure.read.get()).value_or(""))) {
        return fail(Fault::System, fmt("cannot run {}: {}", program, describe_errno(*number)), {},
                    *number == ENOENT ? 127 : 126);
    }
    while (true) {
        while (const auto reaped = reap()) {
            if (reaped->pid == child) return *reaped;
        }
        siginfo_t signal{};
        if (sigwaitinfo(&passed_, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
        if (asks_to_stop(signal.si_signo)) interruption_ = signal.si_signo;
        // What a terminal sends goes to the whole group, so the child has it already.
        const bool is_from_terminal = signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP;
        if (!is_from_terminal) kill(child, signal.si_signo);
    }
}

std::optional<int> Foreground::interruption() {
    const timespec at_once{};
    for (int number = 0; (number = sigtimedwait(&passed_, nullptr, &at_once)) > 0;) {
        if (asks_to_stop(number)) interruption_ = number;
    }
    return interruption_;
}

int Foreground::end_like(ExitStatus exit) {
    if (exit.signal == 0) return exit.code;
    const rlimit no_core{}; // ours would overwrite the child's
    setrlimit(RLIMIT_CORE, &no_core);
    (void)signal(exit.signal, SIG_DFL);
    sigset_t fatal{};
    sigaddset(&fatal, exit.signal);
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    (void)raise(exit.signal);
    return exit.shell_code();
}

} // namespace stint::os
