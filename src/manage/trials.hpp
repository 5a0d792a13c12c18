// Short jobs that lean on each thing that we assume of an engine. Each ends as COMPLETED if all is well.
#pragma once

#include "azure/workspace.hpp"
#include "manage/findings.hpp"
#include "manage/trial_job.hpp"

namespace stint::manage {

struct TrialSite {
    std::string place; // where their folder goes
    bool is_rented = false;
    std::shared_ptr<azure::Workspace> workspace;
    bool is_on_share = false; // the current folder
    std::string partition;    // the default
};

void run_trials(const protocol::Home& home, const Arguments& arguments, const TrialSite& site, Findings& findings);

} // namespace stint::manage
