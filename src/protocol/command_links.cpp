#include "protocol/command_links.hpp"

#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/job_folders.hpp"
#include <algorithm>
#include <array>

namespace stint::protocol {
namespace {

constexpr std::string_view installed_folder = "/libexec/stint";

std::string companion(std::string_view name) {
    const auto folder = os::parent_directory(os::own_program());
    const auto beside = fmt("{}/{}", folder, name);
    return os::exists(beside) ? beside : fmt("{}{}/{}", os::parent_directory(folder), installed_folder, name);
}

struct Scheduler {
    Commands commands;
    std::string_view name;
    std::string_view command_names; // the one that tells first
};

constexpr auto schedulers = std::to_array<Scheduler>({
    {Commands::Slurm, "slurm",
     "srun sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol seff sinfo sprio squeue sreport sshare sstat"},
    {Commands::Pbs, "pbs", "qsub pbsdsh pbsnodes qalter qdel qhold qmgr qmove qrerun qrls qselect qsig qstat tracejob"},
    {Commands::Lsf, "lsf",
     "bsub bacct bhist bhosts bjobs bkill blaunch bmod bparams bpeek bqueues bresume bstop bwait lsadmin lshosts lsid "
     "lsload"},
});

constexpr std::string_view note_name = ".stint-only";
constexpr std::string_view stand_in_ending = "for-rehearsal";

std::string name_of_scheduler(Commands commands) {
    const auto* const found = std::ranges::find(schedulers, commands, &Scheduler::commands);
    return std::string(found != schedulers.end() ? found->name : "");
}

// A shell's own function comes before it, and it makes way for a program of its name.
Result<> write_stand_in(const std::string& path) {
    const auto text = fmt(R"(#!/bin/sh
name=${{0##*/}} IFS=:
for folder in $PATH; do
    case $folder in *{}) continue ;; esac
    [ ! -f "$folder/$name" ] || [ ! -x "$folder/$name" ] || exec "$folder/$name" "$@"
done
IFS=' '
printf '%s\n' "{}there is no $name here, so '$name $*' did nothing" >&2
)",
                          stand_in_ending, rehearsal_lead);
    if (os::read_file(path) != text) TRY(os::write_file_durably(path, text));
    return chmod(path.c_str(), 0755) == 0 ? Result<>() : os::system_error("create", path);
}

} // namespace

Words command_names(Commands commands) {
    Words names{"amlhpc", "perun"};
    for (const auto& scheduler : schedulers) {
        if (commands == Commands::All || commands == scheduler.commands)
            std::ranges::move(split_list(scheduler.command_names, " "), std::back_inserter(names));
    }
    return names;
}

std::optional<Commands> parse_commands(std::string_view name) {
    const auto* const found = std::ranges::find(schedulers, name, &Scheduler::name);
    return found != schedulers.end() ? std::optional(found->commands) : std::nullopt;
}

std::string stint_program() {
    const auto folder = os::parent_directory(os::own_program());
    if (!folder.ends_with(installed_folder)) return folder + "/stint";
    return folder.substr(0, folder.size() - installed_folder.size()) + "/bin/stint";
}

std::string controller_program() { return companion("stint-controller"); }

std::string report_program() { return companion("stint-report"); }

std::string node_folder() { return companion("node"); }

// On a rented node all the programs are in one folder.
std::string pmix_program() {
    const auto beside = os::parent_directory(os::own_program()) + "/stint-pmix";
    return os::exists(node_folder()) ? node_folder() + "/stint-pmix" : beside;
}

Result<> link_commands(const std::string& folder, Commands commands) {
    TRY(os::make_directories(folder, 0777));
    const auto wanted = command_names(commands);
    for (const auto& name : command_names()) {
        const auto path = os::absolute_path(name, folder);
        if (std::ranges::contains(wanted, name)) TRY(os::replace_link(stint_program(), path));
        else if (os::base_name(os::read_link(path).value_or("")) == "stint") os::remove_file(path);
    }
    const auto note = os::absolute_path(note_name, folder);
    if (commands != Commands::All) return os::replace_link(name_of_scheduler(commands), note);
    os::remove_file(note);
    return {};
}

Commands linked_commands() {
    const auto note = os::absolute_path(note_name, os::parent_directory(os::program_as_called()));
    return os::read_link(note).and_then(parse_commands).value_or(Commands::All);
}

std::string CommandChoice::folder_in(const std::string& usual) const {
    Words parts;
    if (commands != Commands::All)
        parts.push_back(fmt("only-{}{}", name_of_scheduler(commands), adds_srun ? "-and-srun" : ""));
    if (has_stand_ins) parts.emplace_back(stand_in_ending);
    return parts.empty() ? usual : fmt("{}/{}", usual, join(parts, "-"));
}

Result<> CommandChoice::make(const std::string& folder) const {
    TRY(link_commands(folder, commands));
    if (adds_srun) TRY(os::replace_link(stint_program(), folder + "/srun"));
    for (const auto* name : {"/module", "/ml"}) {
        if (has_stand_ins) TRY(write_stand_in(folder + name));
    }
    return write_bash_env(folder);
}

std::string_view telling_command(std::string_view folder) {
    if (folder.ends_with(stand_in_ending)) return "module";
    for (const auto& scheduler : schedulers) {
        if (folder.ends_with(fmt("/only-{}", scheduler.name))) return cut(scheduler.command_names, ' ').head;
    }
    return "srun";
}

} // namespace stint::protocol
