// One program that acts by the name it is called: `sbatch ...` is `stint sbatch ...`.
#include "cli/amlhpc/commands.hpp"
#include "cli/console.hpp"
#include "cli/lsf/commands.hpp"
#include "cli/own_commands.hpp"
#include "cli/pbs/commands.hpp"
#include "cli/perun/commands.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/slurm/native.hpp"
#include "dialects/slurm/wording.hpp"
#include "node/node.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/seeking.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::cli {
namespace {

constexpr auto own_commands = std::to_array<Command>({
    {"monitor", monitor_command, "measure a command's time and energy", true},
    {"sensors", sensors, "list what can be measured here", true},
    {"export", export_results, "write a result file in another format", true},
    {"report", report, "make an HTML page of a job or a result file", true},
    {"showconf", showconf, "print the monitor's settings", true},
    {"metadata", metadata, "print what is known of this host", true},
    {"perun", perun, "the same, with perun's command line"},
    {"env", env, "put those commands on this shell's PATH: eval \"$(stint env)\"", true},
    {"link", link, "make links to those commands in a folder", true},
    {"controller", controller, "show or stop the controller", true},
    {"cluster", cluster, "create, add, choose or remove workspaces, Batch accounts and Slurm clusters", true},
    {"compute", compute, "find sizes, and create, start, stop and delete machines in Azure", true},
    {"environment", environment_command, "list a workspace's images, or have one built from your files", true},
    {"schedule", schedule, "start and stop compute instances by the clock, and find forgotten ones", true},
    {"workers", workers, "list or stop the workers that run jobs on rented nodes", true},
    {"fetch", fetch, "get the results of a job on Azure again", true},
    {"usage", usage_command, "time, money and energy by sweep, user, experiment or month", true},
    {"doctor", doctor, "check that a cluster can run jobs", true},
    {"launcher", launcher, "", true},
    {"meter", node_meter, "", true},
    {"attach", attach, "", true},
    {"node", node::run_node, "", true},
});

constexpr CommandSet own_set{"stint's own", own_commands, slurm::error_message};

auto command_sets() {
    return std::array{
        slurm_commands(), pbs_commands(), lsf_commands(), amlhpc_commands(), own_set,
    };
}

std::string usage() {
    std::string text = "Usage: stint COMMAND [ARGUMENTS]\nRuns jobs on this machine, on Azure or on a Slurm cluster. "
                       "Every command takes --help.\n";
    for (const auto& set : command_sets()) {
        text += fmt("\n{}\n", set.title);
        for (const auto& command : set.commands) {
            if (!command.summary.empty()) text += fmt("  {:<12}{}\n", command.name, command.summary);
        }
    }
    return text;
}

int finish(std::string_view name, Result<int> result, const CommandSet& set = own_set) {
    if (const auto flushed = flush(); result && !flushed) result = std::unexpected(flushed.error());
    if (result == 0) result = os::confirm_written(STDOUT_FILENO, "the output").transform([] { return 0; });
    if (result) return *result;
    print_error(set.error_message(name, result.error(), errors_go_to_terminal()));
    return result.error().status;
}

// Absent if the first word names no command.
std::optional<int> run_named(const Words& words, bool may_be_own) {
    const auto wanted = words.empty() ? "" : os::base_name(words[0]);
    for (const auto& set : command_sets()) {
        const auto command = std::ranges::find(set.commands, wanted, &Command::name);
        if (command == set.commands.end() || (command->is_own && !may_be_own)) continue;
        const auto name = fmt("{}{}", command->is_own ? "stint " : "", command->name);
        if (!command->is_own && os::variable(protocol::seeking_variable))
            return finish(name, fail(Fault::System, "this is stint, where a real Slurm was meant"));
        if (const auto passed = become_native(name, {words.begin() + 1, words.end()}); !passed)
            return finish(name, std::unexpected(passed.error()));
        return finish(name, command->run({words.begin() + 1, words.end()}), set);
    }
    return std::nullopt;
}

int run(Words words) {
    os::ensure_standard_streams();
    if (const auto status = run_named(words, false)) return *status;
    if (!words.empty()) words.erase(words.begin());
    if (const auto status = run_named(words, true)) return *status;
    if (words.empty()) {
        print_error(usage());
        return 2;
    }
    if (is_perun_option(words[0])) return finish("stint", perun(words));
    if (words[0] == "--version" || words[0] == "-V") print(fmt("stint {}\n", protocol::version));
    else if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") print(usage());
    else return finish("stint", fail(Fault::Usage, fmt("unknown command '{}'", words[0]), {}, 2));
    return finish("stint", 0);
}

} // namespace
} // namespace stint::cli

int main(int count, char** values) { return stint::cli::run({values, values + count}); }
