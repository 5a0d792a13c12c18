#include "agent/open_mpi.hpp"

#include "dialects/slurm/job_setting.hpp"
#include "os/host.hpp"
#include "os/network.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::agent {
namespace {

// mpirun knows nothing of which CPUs are the job's, and would bind ranks to the machine's first cores. So its binding
// has no effect, unless the job has the whole machine and its script asks. A policy of none would refuse PE=N.
void confine_binding(Environment& environment, const protocol::Launch& launch) {
    const bool has_all = launch.has_whole_node || (launch.bind_cpus && launch.job.cpus() == os::allowed_cpus().size());
    const auto asks = [&](auto words) { return launch.script.contains(words); };
    if (has_all && std::ranges::any_of(std::array{"-bind-to", ":PE=", ":pe="}, asks)) return;
    environment.insert({{"OMPI_MCA_hwloc_base_binding_policy", "core:overload-allowed"},
                        {"PRTE_MCA_hwloc_default_binding_policy", "core:overload-allowed"},
                        {"OMPI_MCA_rtc", "^hwloc"},
                        {"PRTE_MCA_rtc", "^hwloc"}});
}

// It would start a rank for each of the machine's cores.
void set_slots(Environment& environment, const Job& job) {
    const auto tasks = job.spec.resources.task_count();
    const auto slots = std::to_string(tasks > 1 ? tasks : job.cpus() * job.spec.resources.nodes);
    environment.insert({{"OMPI_MCA_orte_set_default_slots", slots},
                        {"PRTE_MCA_prte_set_default_slots", slots},
                        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"}});
}

void suit_logical_nodes(Environment& environment, const Job& job) {
    // Their ranks would name their shared memory alike, by the machine's one name.
    environment.emplace("OMPI_MCA_btl", "^vader");
    // Loopback may be all that a laptop has. mpirun's daemons refuse it, so then it is shown one node.
    if (!environment.contains("OMPI_MCA_btl_tcp_if_exclude")) environment.emplace("OMPI_MCA_btl_tcp_if_include", "lo");
    if (os::has_network()) return;
    environment.emplace("PRTE_MCA_ras", "^slurm");
    set_slots(environment, job);
}

} // namespace

void add_open_mpi_variables(Environment& environment, const protocol::Launch& launch) {
    const auto& spec = launch.job.spec;
    confine_binding(environment, launch);
    if (!slurm::has_slurm_variables(spec) && !spec.backend().has_own_steps) set_slots(environment, launch.job);
    if (!launch.logical_nodes.empty()) suit_logical_nodes(environment, launch.job);
    if (geteuid() == 0) environment.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}});
}

} // namespace stint::agent
