#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::report {

struct JobAccount {
    Job job;
    std::vector<Step> steps;
    std::vector<Profile> profiles; // by host; none for a job that was over within a second
    std::vector<Job> earlier_runs; // before it was requeued
    // Of an array that was named as a whole, without their profiles. `job` is then the first of them.
    std::vector<JobAccount> tasks;
    std::optional<MachineKind> cheaper;
};

// Asks the controller. `name` is as sacct takes it: 7 or 7_2.
Result<JobAccount> fetch_job(const std::string& name, const Words& clusters);

} // namespace stint::report
