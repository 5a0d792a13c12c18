// What a job on rented nodes runs in: an image, one that is built from the user's files, or the shell's environment.
#pragma once

#include "controller/transfers.hpp"

namespace stint::controller {

// Registers the job's definition, or uploads the shell's environment, and notes the result in the target.
// False while it must wait. `spec` has been tied to its cluster.
Result<bool> await_software(std::shared_ptr<Transfer>& transfer, const JobSpec& spec, bool is_dry_run, Engines& engines,
                            Target& target, Notices& notices);
// Puts that result in the place of what the job, or else the config, names.
Result<> tie_software(JobSpec& spec, const Target& target, const ClusterConfig& settings);
// For a person who may have meant something else.
Notices software_notices(const JobSpec& spec, const Partition& partition, const Target& target);

} // namespace stint::controller
