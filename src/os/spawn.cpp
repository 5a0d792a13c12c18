#include "os/spawn.hpp"

#include "os/files.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stint::os {
namespace {

constexpr long close_range_call = 436; // newer than the oldest glibc that we build against
constexpr std::size_t pid_room = 12;

// posix_spawn cannot set limits, a umask or CPUs, and fork would copy page tables for every task. So
// the child borrows our memory until it execs, as it does inside posix_spawn, and allocates nothing.
struct Birth {
    const Command* command = nullptr;
    char** arguments = nullptr;
    char** environment = nullptr;
    char* pid_text = nullptr;
    int error = 0;
};

// Those whose action may not be the default.
sigset_t& altered_signals() {
    static sigset_t altered = [] {
        sigset_t all{};
        sigfillset(&all);
        return all;
    }();
    return altered;
}

void reset_signals() {
    for (int number = 1; number < NSIG; ++number) {
        if (sigismember(&altered_signals(), number) == 1) (void)signal(number, SIG_DFL);
    }
    sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool bind_to(const std::vector<std::uint32_t>& cpus) {
    cpu_set_t set{};
    for (const auto cpu : cpus) CPU_SET(cpu, &set);
    return !cpus.empty() && sched_setaffinity(0, sizeof set, &set) == 0;
}

void apply_limits(const Command& command) {
    for (const auto& wanted : command.inheritance.limits) {
        const auto resource = static_cast<__rlimit_resource>(wanted.resource);
        rlimit own{};
        if (getrlimit(resource, &own) != 0) continue;
        const auto set = [&](rlim_t hard) {
            const rlimit limit{std::min<rlim_t>(wanted.soft, hard), hard};
            return (limit.rlim_cur == own.rlim_cur && hard == own.rlim_max) || setrlimit(resource, &limit) == 0;
        };
        if (!set(wanted.hard.value_or(own.rlim_max))) set(own.rlim_max);
    }
    if (const auto niceness = command.inheritance.niceness) setpriority(PRIO_PROCESS, 0, *niceness);
    bind_to(command.cpus);
}

bool connect_streams(std::array<int, 3> streams) {
    // By way of copies, since a source may itself be one of the three.
    for (auto& source : streams) source = fcntl(source, F_DUPFD_CLOEXEC, 3);
    return dup2(streams[0], 0) >= 0 && dup2(streams[1], 1) >= 0 && dup2(streams[2], 2) >= 0;
}

bool pass_descriptors(const std::map<int, int>& passed) {
    constexpr int beyond = 32;
    std::array<int, beyond> copies{};
    for (const auto& [number, source] : passed)
        copies.at(static_cast<std::size_t>(number)) = fcntl(source, F_DUPFD_CLOEXEC, beyond);
    return std::ranges::all_of(passed, [&](const auto& entry) {
        return dup2(copies.at(static_cast<std::size_t>(entry.first)), entry.first) >= 0;
    });
}

bool settle_in(const Command& command) {
    if (command.own_session) setsid();
    if (!connect_streams(command.streams) || !pass_descriptors(command.passed) || chdir(command.directory.c_str()) != 0)
        return false;
    if (command.own_terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    umask(command.inheritance.umask);
    apply_limits(command);
    reset_signals();
    return true;
}

bool close_all_but_streams() { return syscall(close_range_call, 3, ~0U, 0) == 0; }

int become(void* argument) {
    auto& birth = *static_cast<Birth*>(argument);
    const auto& command = *birth.command;
    if (birth.pid_text != nullptr) std::to_chars(birth.pid_text, birth.pid_text + pid_room - 1, getpid());
    if (settle_in(command)) {
        if (command.passed.empty()) close_all_but_streams();                  // otherwise close-on-exec does the work
        execvpe(command.program.c_str(), birth.arguments, birth.environment); // a file without #! goes to sh
    }
    birth.error = errno;
    return 127;
}

Duration to_duration(timeval time) { return Seconds(time.tv_sec) + Duration(time.tv_usec); }

} // namespace

Words assignments_of(const Environment& environment) {
    Words variables;
    for (const auto& [name, value] : environment) variables.push_back(fmt("{}={}", name, value));
    return variables;
}

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (auto& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

void ignore_only(std::initializer_list<int> signals) {
    reset_signals();
    sigemptyset(&altered_signals());
    for (const int number : signals) {
        sigaddset(&altered_signals(), number);
        (void)signal(number, SIG_IGN);
    }
}

Result<pid_t> spawn(const Command& command) {
    Words arguments = command.arguments;
    std::string variables; // one after another, which spares an allocation for each
    std::vector<std::size_t> starts;
    const auto add_variable = [&](std::string_view name, std::string_view value) {
        starts.push_back(variables.size());
        variables.append(name).append(1, '=').append(value).push_back('\0');
    };
    for (const auto& [name, value] : command.inheritance.environment) {
        if (name != command.pid_variable) add_variable(name, value);
    }
    Birth birth{.command = &command};
    if (!command.pid_variable.empty()) {
        add_variable(command.pid_variable, std::string(pid_room, '\0'));
        birth.pid_text = &variables[starts.back() + command.pid_variable.size() + 1];
    }
    auto argument_pointers = pointers_to(arguments);
    std::vector<char*> variable_pointers(starts.size() + 1);
    std::ranges::transform(starts, variable_pointers.begin(), [&](std::size_t start) { return &variables[start]; });
    birth.arguments = argument_pointers.data();
    birth.environment = variable_pointers.data();

    // execvpe copies the argument list to the stack.
    const auto stack_size = ((1U << 16U) + (arguments.size() * sizeof(char*))) & ~std::size_t{15};
    const auto stack = std::make_unique_for_overwrite<char[]>(stack_size); // NOLINT(*-avoid-c-arrays)
    const pid_t pid = clone(become, stack.get() + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);
    if (pid > 0 && birth.error == 0) return pid;
    const int number = pid > 0 ? birth.error : errno;
    if (pid > 0) waitpid(pid, nullptr, 0);
    errno = number;
    auto error = system_error("run", command.program);
    error.error().status = number;
    return error;
}

Result<pid_t> fork_as(const Command& command, int (*body)(const Words& arguments)) {
    const pid_t pid = fork();
    if (pid < 0) return system_error("start", command.program);
    if (pid > 0) return pid;
    if (!settle_in(command)) _exit(127);
    if (!close_all_but_streams()) close_other_descriptors();
    auto variables = assignments_of(command.inheritance.environment);
    auto pointers = pointers_to(variables);
    environ = pointers.data();
    _exit(body(command.arguments));
}

ExitStatus exit_status_of(int status) {
    return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)} : ExitStatus{.code = WEXITSTATUS(status)};
}

std::optional<Reaped> reap() {
    int status = 0;
    rusage used{};
    const pid_t pid = wait4(-1, &status, WNOHANG | __WNOTHREAD, &used);
    if (pid <= 0) return std::nullopt;
    const auto count = [](long value) { return static_cast<std::uint64_t>(value); };
    constexpr std::uint64_t block = 512;
    return Reaped{pid,
                  exit_status_of(status),
                  {.user_cpu = to_duration(used.ru_utime),
                   .system_cpu = to_duration(used.ru_stime),
                   .peak_memory = {count(used.ru_maxrss) * 1024},
                   .read = {count(used.ru_inblock) * block},
                   .written = {count(used.ru_oublock) * block},
                   .page_faults = count(used.ru_majflt)}};
}

Duration children_cpu_time() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    return to_duration(used.ru_utime) + to_duration(used.ru_stime);
}

bool has_children() {
    siginfo_t info{};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void set_process_name(const char* name) { prctl(PR_SET_NAME, name); }

void close_other_descriptors(int kept) {
    for (const auto& name : list_directory("/proc/self/fd")) {
        if (const auto descriptor = parse_number<int>(name).value_or(0);
            descriptor > STDERR_FILENO && descriptor != kept)
            close(descriptor);
    }
}

} // namespace stint::os
