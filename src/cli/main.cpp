// One program that acts by the name it is called: `sbatch ...` is `stint sbatch ...`.
#include "cli/console.hpp"
#include "cli/own_commands.hpp"
#include "cli/perun/commands.hpp"
#include "cli/slurm/commands.hpp"
#include "dialects/slurm/wording.hpp"
#include "node/node.hpp"
#include "os/files.hpp"
#include "protocol/controller_messages.hpp"

#include <algorithm>

namespace stint::cli {
namespace {

struct Command {
    std::string_view name;
    Result<int> (*run)(const Words& words);
    std::string_view summary;
    bool is_own = false; // only ever called as `stint NAME`
};

constexpr auto commands = std::to_array<Command>({
    {"sbatch", sbatch, "submit a job script"},
    {"srun", srun, "run tasks, in a job or as one"},
    {"salloc", salloc, "hold resources for a shell or a command"},
    {"squeue", squeue, "list jobs"},
    {"sinfo", sinfo, "list partitions and nodes"},
    {"sacct", sacct, "report on past and present jobs"},
    {"sstat", sstat, "report on running steps"},
    {"seff", seff, "say how well a job used its CPUs and memory"},
    {"scancel", scancel, "cancel or signal jobs"},
    {"sattach", sattach, "join a running step"},
    {"scontrol", scontrol, "show and change jobs"},
    {"sacctmgr", sacctmgr, "list accounts"},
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
    {"cluster", cluster, "add, list, choose or remove Azure ML workspaces", true},
    {"compute", compute, "create, start, stop and delete a workspace's machines", true},
    {"schedule", schedule, "start and stop compute instances by the clock, and find forgotten ones", true},
    {"doctor", doctor, "check that a workspace can run jobs", true},
    {"launcher", launcher, "", true},
    {"meter", node_meter, "", true},
    {"attach", attach, "", true},
    {"node", node::run_node, "", true},
});

std::string usage() {
    std::string text =
        "Usage: stint COMMAND [ARGUMENTS]\nRuns jobs on this machine or on Azure, with Slurm's commands. Every "
        "command takes --help.\n\n";
    for (const auto& command : commands) {
        if (!command.summary.empty()) text += fmt("  {:<12}{}\n", command.name, command.summary);
    }
    return text;
}

int finish(std::string_view name, Result<int> result) {
    if (const auto flushed = flush(); result && !flushed) result = std::unexpected(flushed.error());
    if (result) return *result;
    print_error(slurm::error_message(name, result.error(), errors_go_to_terminal()));
    return result.error().status;
}

int run(Words words) {
    os::ensure_standard_streams();
    const auto find = [&] {
        return std::ranges::find(commands, words.empty() ? "" : os::base_name(words[0]), &Command::name);
    };
    const auto* command = find();
    if (!words.empty() && (command == commands.end() || command->is_own)) {
        words.erase(words.begin());
        command = find();
    }
    if (command != commands.end()) {
        const auto name = fmt("{}{}", command->is_own ? "stint " : "", command->name);
        return finish(name, command->run({words.begin() + 1, words.end()}));
    }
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
