#include "monitor/launch.hpp"

#include "core/text.hpp"
#include "os/files.hpp"
#include "os/processes.hpp"

#include <algorithm>
#include <array>
#include <unistd.h>

namespace stint::monitor {
namespace {

struct Launcher {
    std::string_view sign; // that only it sets
    std::string_view rank;
    std::string_view ranks;
    std::string_view local_ranks;
    std::string_view ids;
};

// The innermost first: mpirun in a job starts its helpers with srun, and torchrun is started by either.
// clang-format off
constexpr auto launchers = std::to_array<Launcher>({
    {"STINT_LAUNCH", "STINT_RANK", "STINT_RANKS", "STINT_LOCAL_RANKS", "STINT_LAUNCH"},
    {"TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID MASTER_ADDR MASTER_PORT TORCHELASTIC_RESTART_COUNT"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid OMPI_MCA_orte_precondition_transports"},
    {"MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "I_MPI_HYDRA_UUID"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPIRUN_HOST MPIRUN_ID"},
    {"PALS_APID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", "PALS_APID"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", "SLURM_CLUSTER_NAME SLURM_JOB_ID SLURM_STEP_ID SLURM_RESTART_COUNT"},
    {"STINT_ENGINE", "STINT_ENGINE", "", "", "IPP_PROFILE_DIR IPP_CLUSTER_ID"},
});
// clang-format on

// Hydra names its launch in no variable, but tells each host's proxy where to call back.
std::string hydra_id() {
    for (auto process = os::inspect(getppid()); process && process->pid > 1; process = os::inspect(process->parent)) {
        const auto line = os::read_file(fmt("/proc/{}/cmdline", process->pid)).value_or("");
        const auto words = split(line, '\0');
        const auto option = std::ranges::find(words, "--control-port");
        if (option != words.end() && std::next(option) != words.end()) return std::string(*std::next(option));
    }
    return "";
}

// From a list such as 2(x3),1.
std::optional<std::uint32_t> tasks_on_this_node(const Environment& environment) {
    auto node = lookup(environment, "SLURM_NODEID").and_then(parse_number<std::uint32_t>).value_or(0);
    for (const auto& run : split_list(lookup(environment, "SLURM_STEP_TASKS_PER_NODE").value_or(""))) {
        const auto numbers = split_list(run, "(x)");
        const auto nodes = numbers.size() > 1 ? parse_number<std::uint32_t>(numbers[1]).value_or(1) : 1;
        if (node < nodes && !numbers.empty()) return parse_number<std::uint32_t>(numbers[0]);
        node -= nodes;
    }
    return std::nullopt;
}

} // namespace

Launch find_launch(const Environment& environment) {
    const auto number = [&](std::string_view name) {
        return lookup(environment, name).and_then(parse_number<std::uint32_t>);
    };
    for (const auto& launcher : launchers) {
        const auto rank = number(launcher.rank);
        if (!rank || !environment.contains(launcher.sign)) continue;
        const auto ranks = number(launcher.ranks).value_or(0);
        if (ranks == 1) return {};
        Launch launch{.id = std::string(launcher.sign), .rank = *rank, .ranks = ranks};
        for (const auto name : split(launcher.ids, ' ')) launch.id += ' ' + lookup(environment, name).value_or("");
        if (launcher.sign == "MPI_LOCALNRANKS" && !environment.contains(launcher.ids)) launch.id += hydra_id();
        const auto here =
            launcher.rank == "SLURM_PROCID" ? tasks_on_this_node(environment) : number(launcher.local_ranks);
        launch.local_ranks = here.value_or(ranks);
        return launch;
    }
    return {};
}

} // namespace stint::monitor
