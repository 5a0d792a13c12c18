#include "cli/cluster_choice.hpp"

#include "core/cluster.hpp"
#include "os/host.hpp"

namespace stint::cli {

Result<protocol::Home> home_for_cluster(const Words& named) {
    const auto names = named.empty() ? split_list(os::variable("STINT_CLUSTER").value_or("")) : named;
    for (const auto& name : names) {
        if (name == local_cluster || name == "all") continue;
        return fail(Fault::UnknownCluster, fmt("No cluster '{0}' known by database.\n'{0}' can't be reached now, or it "
                                               "is an invalid entry for --cluster.  "
                                               "Use 'sacctmgr list clusters' to see available clusters.",
                                               name));
    }
    Words set;
    Words unset;
    for (const auto* name : {"SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE"})
        (os::variable(name) ? set : unset).emplace_back(name);
    if (!names.empty() || set.empty()) return protocol::Home::from_environment();
    return fail(
        Fault::System,
        unset.empty()
            ? fmt("{} choose an Azure workspace, and this version runs jobs on this machine only", join(set, ", "))
            : fmt("an Azure workspace is half chosen: {} is set, but not {}", join(set, " and "), join(unset, " or ")),
        "to use this machine, set STINT_CLUSTER=local");
}

} // namespace stint::cli
