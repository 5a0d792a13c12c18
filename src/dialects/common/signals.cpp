#include "dialects/common/signals.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace stint::dialects {
namespace {

constexpr auto names = std::to_array<std::pair<std::string_view, int>>(
    {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ABRT", SIGABRT},   {"KILL", SIGKILL},
     {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"PIPE", SIGPIPE}, {"ALRM", SIGALRM},   {"TERM", SIGTERM},
     {"CHLD", SIGCHLD}, {"CONT", SIGCONT}, {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},   {"TTIN", SIGTTIN},
     {"TTOU", SIGTTOU}, {"URG", SIGURG},   {"XCPU", SIGXCPU}, {"ILL", SIGILL},     {"TRAP", SIGTRAP},
     {"BUS", SIGBUS},   {"FPE", SIGFPE},   {"SEGV", SIGSEGV}, {"XFSZ", SIGXFSZ},   {"PROF", SIGPROF},
     {"IO", SIGIO},     {"PWR", SIGPWR},   {"SYS", SIGSYS},   {"WINCH", SIGWINCH}, {"VTALRM", SIGVTALRM}});

} // namespace

std::optional<int> parse_signal(std::string_view text) {
    if (const auto number = parse_number<int>(text)) return *number > 0 && *number < NSIG ? number : std::nullopt;
    if (same_ignoring_case(text.substr(0, 3), "SIG")) text.remove_prefix(3);
    for (const auto& [name, number] : names) {
        if (same_ignoring_case(name, text)) return number;
    }
    return std::nullopt;
}

Words signal_names() {
    auto sorted = names;
    std::ranges::sort(sorted, {}, [](const auto& signal) { return signal.second; });
    Words words;
    for (const auto& [name, number] : sorted) words.emplace_back(name);
    return words;
}

} // namespace stint::dialects
