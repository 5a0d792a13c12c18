#include "dialects/pbs/job_start.hpp"

#include "dialects/common/exports.hpp"
#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <sys/resource.h>

namespace stint::pbs {
namespace {

std::string fallback_shell() { return os::find_program("bash", "/bin:/usr/bin", "/").value_or("/bin/sh"); }

// Others, such as tcsh, cannot be a login shell and run a command too.
bool reads_profile(const std::string& shell) {
    const auto name = os::base_name(shell);
    return name == "bash" || name == "zsh" || name == "ksh";
}

std::string login_shell() {
    const auto& shell = os::current_user().shell;
    return shell.ends_with("sh") && os::exists(shell) ? shell : fallback_shell();
}

void add_limits(const ResourceList& list, protocol::StartStep& script) {
    auto& limits = script.inheritance.limits;
    if (const auto size = lookup(list, "file").and_then(parse_size)) limits.push_back({RLIMIT_FSIZE, size->count});
    const auto cpu_time = parse_duration(lookup(list, "pcput").value_or(lookup(list, "cput").value_or("")));
    if (cpu_time && *cpu_time != Seconds{})
        limits.push_back({RLIMIT_CPU, static_cast<std::uint64_t>(cpu_time->count())});
    auto& command = script.commands.front();
    if (const auto nice = lookup(list, "nice")) command.insert(command.begin(), {"nice", "-n", *nice});
}

} // namespace

std::string shell_of(const JobSpec& spec) {
    // Each entry may be for one host: PATH@HOST.
    std::string chosen;
    for (const auto& entry : split_list(attribute_of(spec, attribute::shell))) {
        const auto [path, host] = cut(entry, '@');
        if (host && cut(*host, '.').head == os::host_name()) return std::string(path);
        if (!host) chosen = path;
    }
    return chosen.empty() ? login_shell() : chosen;
}

Words after_login(Words command, const Environment& environment, bool is_sourced) {
    if (lookup(environment, "PATH") != dialects::login_path) return command;
    is_sourced = is_sourced && reads_profile(command.front());
    const auto shell = is_sourced ? command.front() : reads_profile(login_shell()) ? login_shell() : fallback_shell();
    if (is_sourced) command.erase(command.begin());
    // A profile may reset PATH, so what the agent and the prolog have put on it is put back.
    const auto inner = fmt(R"(PATH=${{stint_path%:{}}}:${{PATH#"${{stint_path%%:*}}:"}}; unset stint_path; {})",
                           dialects::login_path, is_sourced ? R"(. "$0")" : R"(exec "$0" "$@")");
    command.insert(command.begin(), {shell, "-c", R"(export stint_path="$PATH"; exec "$0" -l -c "$@")", shell, inner});
    return command;
}

void adapt_command(const protocol::Launch& launch, protocol::StartStep& script) {
    const auto& spec = launch.job.spec;
    auto& command = script.commands.front();
    const bool names_none = !launch.script.starts_with("#!");
    if (names_none) {
        command = spec.arguments;
        command.insert(command.begin(), {shell_of(spec), launch.script_path});
    }
    command = after_login(std::move(command), launch.inheritance.environment, names_none);
    add_limits(resource_list_of(spec), script);
}

} // namespace stint::pbs
