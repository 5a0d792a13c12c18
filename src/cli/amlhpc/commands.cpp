#include "cli/amlhpc/commands.hpp"

#include "cli/amlhpc/shared.hpp"
#include "cli/own_commands.hpp"
#include "dialects/slurm/wording.hpp"
#include "os/files.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>
#include <array>
#include <unistd.h>

namespace stint::cli {
namespace amlhpc_command {
namespace {

constexpr std::string_view link_heading = "#!/bin/sh\n# Made by stint.\n";

// Only stint-controller can read JSON.
Result<int> on_profiles(const Words& operands) { return become(protocol::controller_program(), "amlhpc", operands); }

Result<int> use(std::string_view command, const Words& words) {
    const auto arguments = TRY(read_arguments(command, {"NAME", "Makes a profile the current one.", 1, 1}, {}, words));
    return arguments ? on_profiles(arguments->operands) : 0;
}

Result<int> clusters(std::string_view command, const Words& words) {
    const auto arguments =
        TRY(read_arguments(command, {"", "Lists the profiles in ~/.amlhpc/config.json.", 0, 0}, {}, words));
    return arguments ? on_profiles({}) : 0;
}

Result<int> on_workspace(std::string_view command, const Words& words) {
    return become(protocol::controller_program(), fmt("amlhpc {}", command), words);
}

struct Verb {
    std::string_view name;
    Result<int> (*run)(std::string_view command, const Words& words);
    std::string_view summary;
    bool has_bare_name = true;
};

constexpr auto verbs = std::to_array<Verb>({
    {"sbatch", sbatch, "submit a script or a command"},
    {"srun", srun, "the same, by default to the workspace's compute instance"},
    {"sinfo", sinfo, "list the computes"},
    {"squeue", squeue, "list jobs"},
    {"sacct", sacct, "show or watch some jobs"},
    {"sstat", sstat, "show a job's use of CPUs and memory"},
    {"sattach", sattach, "print or follow a job's output"},
    {"scancel", cancel, "cancel jobs"},
    {"qsub", qsub, "submit a script with #PBS lines, or a command"},
    {"qstat", qstat, "list jobs"},
    {"qdel", cancel, "cancel jobs"},
    {"bsub", bsub, "submit a script with #BSUB lines, or a command"},
    {"bjobs", qstat, "list jobs"},
    {"bkill", cancel, "cancel jobs"},
    {"deploy", on_workspace, "make, check and share a workspace"},
    {"container", on_workspace, "register folders with Dockerfiles as environments"},
    {"use", use, "choose a profile", false},
    {"clusters", clusters, "list the profiles", false},
});

constexpr std::string_view by_dask =
    "start workers with dask-jobqueue's SLURMCluster, whose scheduler runs in your program";
constexpr auto equivalents = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"dask-scheduler-up", by_dask},
    {"dask-up", by_dask},
    {"dask-down", "close the SLURMCluster, or use 'stint scancel --name dask-worker'"},
});

std::string overview() {
    std::string text =
        "Usage: amlhpc COMMAND [ARGUMENTS]\n\namlhpc's commands, run by stint. Each takes --help.\n\ncommands:\n";
    for (const auto& verb : verbs) text += fmt("  {:<10}{}\n", verb.name, verb.summary);
    return text;
}

Error not_ours(const Words& words) {

    for (const auto& [name, advice] : equivalents) {
        if (name == words[0]) return {Fault::Input, fmt("stint has no '{}': {}", name, advice), {}, failed};
    }
    return {Fault::Usage, fmt("unknown command '{}'", words[0]), {}, failed};
}

// amlhpc prints its errors among its output, so no script can depend on what standard error has.
std::string error_message(std::string_view command, const Error& error, bool /*for_terminal*/) {
    return slurm::error_message(command, error, true);
}

Result<int> run(const Words& words) {
    if (words.empty()) {
        print_error(overview());
        return failed;
    }
    if (words[0] == "-h" || words[0] == "--help" || words[0] == "--version") {
        print(words[0] == "--version" ? fmt("stint {}, as amlhpc 0.7.0\n", protocol::version) : overview());
        return 0;
    }
    const auto* const verb = std::ranges::find(verbs, words[0], &Verb::name);
    if (verb == verbs.end()) return std::unexpected(not_ours(words));
    const auto status = verb->run(verb->name, {words.begin() + 1, words.end()});
    if (status) return status;
    print_error(error_message(fmt("amlhpc {}", verb->name), status.error(), true));
    return status.error().fault == Fault::Usage ? misused : failed;
}

} // namespace
} // namespace amlhpc_command

CommandSet amlhpc_commands() {
    static constexpr std::array commands{
        Command{"amlhpc", amlhpc_command::run, "amlhpc's commands, with its flags and output"}};
    return {"amlhpc", commands, amlhpc_command::error_message};
}

// Scripts, because a link cannot say which of two commands with one name is meant.
Result<> link_amlhpc_commands(const std::string& folder) {
    TRY(os::make_directories(folder, 0777));
    for (const auto& verb : amlhpc_command::verbs) {
        const auto path = os::absolute_path(verb.name, folder);
        const auto text = fmt("{}exec {} amlhpc {} \"$@\"\n", amlhpc_command::link_heading,
                              shell_quote(protocol::stint_program()), verb.name);
        if (!verb.has_bare_name || os::read_start(path, text.size()) == text) continue;
        const auto draft = fmt("{}.{}", path, getpid()); // what is there may be a link to `stint` itself
        TRY(os::write_file(draft, text, 0777));
        TRY(os::rename_durably(draft, path));
    }
    return {};
}

bool is_amlhpc_link(const std::string& path) {
    return os::read_start(path, amlhpc_command::link_heading.size())
        .value_or("")
        .starts_with(amlhpc_command::link_heading);
}

} // namespace stint::cli
