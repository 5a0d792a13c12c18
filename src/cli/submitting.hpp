// What submitting a job takes, in any dialect.
#pragma once

#include "dialects/common/caller.hpp"
#include "protocol/client.hpp"

namespace stint::cli {

Result<dialects::Caller> describe_caller(std::string_view command, const Words& words);
// If the controller was started with lower limits than this shell has, this lends it a launcher that has them.
Result<protocol::Accepted> submit_job(const protocol::Home& home, protocol::Submit request);

// A job that its engine refuses is no submission: that gives Refused, in the engine's words. One that it does not
// have yet must not pass for one that it has: that gives a warning.
Result<> await_handover(const protocol::Home& home, const protocol::Accepted& accepted, std::string_view command,
                        bool quiet);
// The nodes, and the most that they can cost.
std::string describe(const protocol::Rent& rent);

// Tells a person of that, of the script's `ignored` lines, and of what keeps the job from starting.
void advise_on_submission(std::string_view command, const Words& ignored, const protocol::Accepted& accepted);

// An interactive job, which ends when this does.
struct Allocation {
    JobId id{};
    protocol::Channel agent;
    Environment variables;

    // Waits until the job is over.
    void relinquish(ExitStatus exit);
};

struct Waiting {
    std::optional<Seconds> patience;
    bool claims = true;                     // otherwise the job has no owner
    std::function<void(JobId)> on_queued;   // if it has to wait
    std::function<void(JobId)> on_unqueued; // and then starts
};

// Waits for an interactive job to start. Any of `signals` but SIGCHLD and SIGWINCH gives up, and cancels it.
// Busy if patience ran out; AlreadyFinished if it was cancelled.
Result<Allocation> await_allocation(const protocol::Home& home, JobId id, const os::Signals& signals,
                                    const Waiting& waiting);

} // namespace stint::cli
