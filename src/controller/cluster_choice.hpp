#pragma once

#include "controller/config.hpp"
#include "protocol/controller_messages.hpp"

namespace stint::controller {

struct ChosenCluster {
    std::string name{local_cluster};
    std::optional<WorkspaceAddress> address; // absent for this machine
    bool all = false;                        // listings are of every cluster
};

bool is_same_place(const WorkspaceAddress& left, const WorkspaceAddress& right);

// The first of these decides: -M, STINT_CLUSTER, AMLHPC_CLUSTER, the three variables of an Azure workspace, the
// config's default, amlhpc's current profile, and this machine. A job meant for one cluster never falls back to
// another.
Result<ChosenCluster> choose_cluster(const protocol::Shell& shell, const Config& config);

} // namespace stint::controller
