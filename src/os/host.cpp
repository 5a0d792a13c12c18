#include "os/host.hpp"

#include "os/files.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

namespace stint::os {

Duration uptime() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return Seconds(time.tv_sec) + std::chrono::floor<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

ClockMark clock_mark() {
    const auto up = uptime();
    return {now() - up, up - std::chrono::floor<Duration>(tick().time_since_epoch())};
}

std::string local_time_text(Instant instant, const char* pattern) {
    const std::time_t seconds = epoch_seconds(instant);
    std::tm parts{};
    localtime_r(&seconds, &parts);
    std::array<char, 256> text{};
    return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return std::string(cut(name.data(), '.').head);
}

std::string boot_id() { return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or(""))); }

const User& current_user() {
    static const User user = [] {
        const passwd* entry = getpwuid(getuid());
        if (entry == nullptr) return User{getuid(), getgid(), std::to_string(getuid()), "", "/bin/sh"};
        return User{getuid(), getgid(), entry->pw_name, entry->pw_dir, entry->pw_shell};
    }();
    return user;
}

const std::string& current_group() {
    static const std::string name = [] {
        const group* entry = getgrgid(getgid());
        return entry != nullptr ? entry->gr_name : std::to_string(getgid());
    }();
    return name;
}

std::optional<std::uint32_t> find_user(const std::string& name) {
    if (const passwd* entry = getpwnam(name.c_str())) return entry->pw_uid;
    return parse_number<std::uint32_t>(name);
}

std::optional<std::string> variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

Environment current_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const auto [name, value] = cut(*entry, '='); value) environment.emplace(name, *value);
    }
    return environment;
}

Inheritance current_inheritance() {
    Inheritance inheritance{.environment = current_environment(), .umask = umask(0)};
    umask(inheritance.umask);
    for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE, RLIMIT_RSS,
                                RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            inheritance.limits.push_back({resource, limit.rlim_cur, limit.rlim_max});
    }
    inheritance.niceness = getpriority(PRIO_PROCESS, 0);
    return inheritance;
}

std::string random_word() {
    std::uint64_t number = 0;
    std::ignore = getentropy(&number, sizeof number);
    return fmt("{:016x}", number);
}

bool can_give(pid_t process, const Inheritance& inheritance) {
    const auto is_within_reach = [&](const ResourceLimit& wanted) {
        rlimit limit{};
        return prlimit(process, static_cast<__rlimit_resource>(wanted.resource), nullptr, &limit) == 0 &&
               wanted.hard.value_or(0) <= limit.rlim_max;
    };
    return std::ranges::all_of(inheritance.limits, is_within_reach) &&
           (!inheritance.niceness || getpriority(PRIO_PROCESS, static_cast<id_t>(process)) <= *inheritance.niceness);
}

const std::string& own_program() {
    static const std::string path = [] {
        auto target = read_link("/proc/self/exe").value_or("");
        // An upgrade replaces the file under a running program; its successor has the same path.
        if (constexpr std::string_view mark = " (deleted)"; target.ends_with(mark))
            target.resize(target.size() - mark.size());
        return target;
    }();
    return path;
}

std::vector<std::uint32_t> allowed_cpus() {
    cpu_set_t set{};
    if (sched_getaffinity(0, sizeof set, &set) != 0) return {0};
    std::vector<std::uint32_t> cpus;
    for (std::uint32_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
    }
    return cpus;
}

void lift_soft_limits() {
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA, RLIMIT_NPROC}) {
        rlimit limit{};
        if (getrlimit(resource, &limit) != 0) continue;
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

std::size_t descriptor_limit() { return static_cast<std::size_t>(sysconf(_SC_OPEN_MAX)); }

std::string program_as_called() {
    return reinterpret_cast<const char*>(getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
}

} // namespace stint::os
