// Which clusters a report is of.
#pragma once

#include "controller/cluster_choice.hpp"
#include "manage/verbs.hpp"

namespace stint::manage {

struct Scope {
    std::vector<controller::ChosenCluster> clusters; // each once
    bool is_everything = false;                      // so also the jobs of clusters that have since been removed
};

bool has_run_history(const controller::ChosenCluster& cluster);

// -M and --config decide. Without them, sweeps are of the shell's workspace, or else of the config.json that the
// SDKs would find; anything else is of every cluster.
Result<Scope> choose_scope(const Arguments& arguments, const Environment& variables, const controller::Config& config);

} // namespace stint::manage
