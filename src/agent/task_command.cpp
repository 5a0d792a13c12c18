#include "agent/task_command.hpp"

#include "agent/open_mpi.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "meter/variables.hpp"
#include "os/files.hpp"
#include "protocol/job_folders.hpp"
#include "protocol/python_package.hpp"

#include "protocol/command_links.hpp"
#include <algorithm>
#include <fcntl.h>

namespace stint::agent {
namespace {

std::string bash() { return os::find_program("bash", "/bin:/usr/bin:/usr/local/bin", "/").value_or("bash"); }

constexpr int hook_descriptor = 9;

void add_bash_env(Environment& environment, const std::string& command_folder) {
    auto& path = environment["BASH_ENV"];
    if (!path.empty() && !path.ends_with(protocol::bash_env_name)) environment[protocol::own_bash_env_variable] = path;
    path.clear();
    // Bash expands it as if it were in double quotes.
    for (const char letter : fmt("{}/{}", command_folder, protocol::bash_env_name))
        path.append(std::string_view(R"($`"\)").contains(letter) ? "\\" : "") += letter;
}

Words under_bash(std::string program, std::string name, Words command) {
    command.insert(command.begin(), {bash(), "-c", std::move(program), std::move(name)});
    return command;
}

// Opening a FIFO with nobody at its other end must fail, not hang the agent.
Result<os::Fd> open_without_waiting(const std::string& path, int flags) {
    auto file = TRY(os::open_file(path, flags | O_NONBLOCK, 0666));
    fcntl(file.get(), F_SETFL, flags);
    return file;
}

} // namespace

void add_agent_variables(Environment& environment, const protocol::Launch& launch, const Words& gpus) {
    environment[protocol::agent_variable] = launch.socket;
    if (launch.hide_other_gpus) environment["CUDA_VISIBLE_DEVICES"] = join(gpus, ",");
    add_open_mpi_variables(environment, launch);
    add_bash_env(environment, launch.command_folder);

    protocol::add_python_path(environment, launch.python_folder);
    // A step that is started under a monitor keeps that one's folder.
    if (!launch.meter.empty() && !environment.contains(meter::depth_variable))
        environment[meter::regions_variable] = launch.regions_folder;
    auto& path = environment.emplace("PATH", "/usr/local/bin:/usr/bin:/bin").first->second;
    const auto telling = protocol::telling_command(launch.command_folder);
    const auto found = os::find_program(telling, path, launch.job.spec.work_dir);
    const bool has_ours = launch.job.spec.backend().has_own_steps
                              ? path.starts_with(launch.command_folder + ':')
                              : found && os::same_file(*found, os::absolute_path(telling, launch.command_folder));
    if (!has_ours) path.insert(0, launch.command_folder + ':');
}

Inheritance job_inheritance(const protocol::Launch& launch, const Environment& variables) {
    auto inheritance = launch.inheritance;
    auto& environment = inheritance.environment;
    if (!launch.job.spec.backend().has_own_steps) slurm::forget_enclosing_job(environment);
    for (const auto* name : {meter::depth_variable, meter::regions_variable}) environment.erase(name);
    for (const auto& [name, value] : variables) environment.insert_or_assign(name, value);
    return inheritance;
}

Words script_command(const protocol::Launch& launch) {
    const auto line = cut(launch.script, '\n').head;
    const auto shebang = line.starts_with("#!") ? trim(line.substr(2)) : "";
    const auto gap = std::min(shebang.size(), shebang.find_first_of(blanks));
    Words command{shebang.empty() ? "/bin/sh" : os::absolute_path(shebang.substr(0, gap), launch.job.spec.work_dir)};
    // What a prolog defines, such as `module`, are bash functions, which dash would not take over.
    if (!launch.prolog.empty() && os::base_name(command[0]) == "sh") command = {bash(), "--posix"};
    // Only bash, and not in that mode, can keep srun on PATH through a profile.
    const auto reads = [&](auto profile) { return launch.script.contains(profile); };
    if ((command.size() > 1 || os::base_name(command[0]) == "sh") &&
        std::ranges::any_of(std::array{"/etc/profile", "/.profile", "/.bash_profile"}, reads))
        command = {bash()};
    const auto argument = trim(shebang.substr(gap));
    if (!argument.empty()) command.emplace_back(argument);
    // A login shell's profile may reset PATH, which would leave the script without srun.
    const bool is_login =
        argument == "--login" || (argument.starts_with('-') && argument.contains('l') && !argument.contains("--"));
    if (is_login && std::ranges::contains(split("bash sh dash ksh", ' '), os::base_name(command[0])))
        command.insert(command.end(), {"-c", fmt(R"(PATH={}:$PATH; . "$0")", shell_quote(launch.command_folder))});
    command.push_back(launch.script_path);
    command.insert(command.end(), launch.job.spec.arguments.begin(), launch.job.spec.arguments.end());
    return command;
}

Result<os::Fd> pass_text(os::Command& command, int descriptor, const std::string& text) {
    if (text.empty()) return os::Fd();
    auto file = TRY(os::file_in_memory(text));
    command.passed[descriptor] = file.get();
    return file;
}

Result<os::Fd> add_prolog(os::Command& command, const std::string& prolog) {
    if (prolog.empty()) return os::Fd();
    command.arguments = under_bash(fmt(R"(stint_command=("$@"); set --; set -a; . /dev/fd/{0}
stint_status=$?; set +a; export -n stint_status
[ "$stint_status" = 0 ] || {{ echo "stint: error: the prolog failed with status $stint_status" >&2; exit "$stint_status"; }}
exec "${{stint_command[@]}}" {0}<&-)",
                                       hook_descriptor),
                                   "prolog", std::move(command.arguments));
    return pass_text(command, hook_descriptor, prolog);
}

Words with_task_prolog(const std::string& program, Words command) {
    if (program.empty()) return command;
    return under_bash(R"(orders=$("$0") || exit
while IFS=' ' read -r verb rest; do
    case $verb in export) export "$rest" ;; unset) unset "$rest" ;; print) printf '%s\n' "$rest" ;; esac
done <<<"$orders"
exec "$@")",
                      program, std::move(command));
}

Result<os::Fd> set_epilog(os::Command& command, const std::string& epilog) {
    command.arguments = under_bash(fmt(". /dev/fd/{}", hook_descriptor), "epilog", {});
    command.program = command.arguments[0];
    return pass_text(command, hook_descriptor, epilog);
}

Result<os::Fd> open_output(const std::string& path, bool append) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND | (append ? 0 : O_TRUNC);
    auto file = open_without_waiting(path, flags);
    if (file || errno != ENOENT) return file;
    TRY(os::make_directories(os::parent_directory(path), 0777));
    return open_without_waiting(path, flags);
}

Result<os::Fd> open_input(const std::string& path) { return open_without_waiting(path, O_RDONLY); }

} // namespace stint::agent
