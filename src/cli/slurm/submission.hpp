// What sbatch, srun and salloc have in common.
#pragma once

#include "cli/rehearsing.hpp"
#include "cli/slurm/shared.hpp"
#include "cli/submitting.hpp"
#include "dialects/slurm/requests.hpp"

namespace stint::cli {

Result<protocol::Home> home_for(const slurm::JobOptions& options);

// The request that the options describe. `lead` begins the message of a refusal.
Result<protocol::Submit> prepare(slurm::JobOptions options, const slurm::Caller& caller, std::string_view lead);
Result<protocol::Accepted> submit(const protocol::Home& home, protocol::Submit request,
                                  const slurm::JobOptions& options, std::string_view lead);

// With -v.
void report_options(std::string_view command, const slurm::JobOptions& options);
// What --test-only prints. `ignored` are the script's lines that have no effect.
void report_dry_run(std::string_view command, const slurm::JobOptions& options, const protocol::Accepted& accepted,
                    const Words& ignored = {});

struct AllocationWords {
    std::string_view command;
    std::string_view lead;                  // of a refusal
    std::function<void(JobId)> on_queued;   // if it has to wait
    std::function<void(JobId)> on_unqueued; // and then starts
};

// Submits the job and waits for it to start. Any of `signals` but SIGCHLD and SIGWINCH gives up.
Result<Allocation> allocate(const protocol::Home& home, protocol::Submit request, const slurm::JobOptions& options,
                            const os::Signals& signals, const AllocationWords& words);

} // namespace stint::cli
