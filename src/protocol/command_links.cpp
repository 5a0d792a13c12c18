#include "protocol/command_links.hpp"

#include "os/files.hpp"
#include "os/host.hpp"

namespace stint::protocol {
namespace {

constexpr std::string_view installed_folder = "/libexec/stint";

std::string companion(std::string_view name) {
    const auto folder = os::parent_directory(os::own_program());
    const auto beside = fmt("{}/{}", folder, name);
    return os::exists(beside) ? beside : fmt("{}{}/{}", os::parent_directory(folder), installed_folder, name);
}

} // namespace

Words command_names() {
    return split_list("amlhpc perun "
                      "bhist bhosts bjobs bkill blaunch bpeek bqueues bresume bstop bsub bwait "
                      "pbsdsh pbsnodes qalter qdel qhold qrerun qrls qselect qsig qstat qsub "
                      "sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol seff sinfo squeue srun sstat ",
                      " ");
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

Result<> link_commands(const std::string& folder) {
    TRY(os::make_directories(folder, 0777));
    for (const auto& name : command_names()) TRY(os::replace_link(stint_program(), os::absolute_path(name, folder)));
    return {};
}

} // namespace stint::protocol
