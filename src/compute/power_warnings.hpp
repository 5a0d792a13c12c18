// Warns of jobs that an instance's schedules or idle shutdown may cut short.
#pragma once

#include "compute/record.hpp"
#include "core/environment.hpp"
#include "core/job.hpp"

namespace stint::compute {

// The compute instance that a shell is on.
struct HostInstance {
    std::string name;
    std::string resource_group;
    std::string workspace;

    [[nodiscard]] bool is_in(const WorkspaceAddress& address) const;
};
std::optional<HostInstance> host_instance(const Environment& shell, const std::string& host_name);

// For a job that is to run on the instance, whether sent through Azure or not.
std::optional<std::string> warn_of_stop_during(const JobSpec& spec, const Compute& instance, Moment now);
// For a job that is left with the controller on `host`: to run there, or to be sent to Azure later.
Words warn_of_host(const Job& job, const Compute& host, Moment now);

// It is not sent to Azure at once.
bool waits_to_be_sent(const JobSpec& spec, bool is_held, Moment now);

} // namespace stint::compute
