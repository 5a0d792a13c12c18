#include "protocol/command_links.hpp"

#include "os/files.hpp"
#include "os/host.hpp"

namespace stint::protocol {

Words command_names() {
    return split_list("amlhpc perun "
                      "bhist bhosts bjobs bkill blaunch bpeek bqueues bresume bstop bsub bwait "
                      "pbsdsh pbsnodes qalter qdel qhold qrerun qrls qselect qsig qstat qsub "
                      "sacct sacctmgr salloc sattach sbatch scancel scontrol seff sinfo squeue srun sstat ",
                      " ");
}

std::string stint_program() { return os::parent_directory(os::own_program()) + "/stint"; }

std::string report_program() { return stint_program() + "-report"; }

Result<> link_commands(const std::string& folder) {
    TRY(os::make_directories(folder, 0777));
    for (const auto& name : command_names()) TRY(os::replace_link(stint_program(), os::absolute_path(name, folder)));
    return {};
}

} // namespace stint::protocol
