// Finding and changing jobs, for the commands of every dialect.
#pragma once

#include "protocol/client.hpp"

namespace stint::cli {

// True if the filter is empty, or has the value.
bool passes(const Words& filter, std::string_view value);
bool passes_any(const Words& filter, const Words& values);
bool passes_nodes(const Words& filter, const Job& job);
// By the name of its partition, or by the alias that it was submitted to.
bool passes_partitions(const Words& filter, const JobSpec& spec);

using Viewer = std::optional<Dialect>; // absent for one that shows no file's name

// A job of another dialect than the `viewer` comes with its streams' names filled in.
// The jobs are handed over one at a time, in a record that is reused.
Result<> visit_jobs(const protocol::Home& home, protocol::ListJobs request, const std::function<void(Job&)>& visit,
                    Viewer viewer = Dialect::Slurm);
Result<std::vector<Job>> list_jobs(const protocol::Home& home, protocol::ListJobs request,
                                   Viewer viewer = Dialect::Slurm);
Result<> visit_history(const protocol::Home& home, protocol::History query,
                       const std::function<void(protocol::Run&)>& visit, Viewer viewer = Dialect::Slurm);
// Narrows a folded record to the tasks that `refs` name.
void narrow_to(Job& job, const std::vector<JobRef>& refs);
// Visits each task of a folded record as a job, and any other record as it is.
void unfold(Job& job, const std::function<void(Job&)>& visit);

// Sends the request. In a job it may be about that very job, whose SIGTERM must not cut the answer off.
Result<protocol::Refusals> control_jobs(const protocol::Home& home, const protocol::Control& request);
// The one running job that `ref` names.
Result<Job> running_job(const protocol::Home& home, const JobRef& ref);
// Gives the socket that leads to its agent, wherever that is.
Result<std::string> reach_agent(const protocol::Home& home, const Job& job);
// What its running steps have used so far. Only a job on this machine has an agent to ask.
Result<protocol::Measurements> measure_steps(const protocol::Home& home, JobId id);

struct Enclosing {
    JobId id{};
    std::string socket; // where its steps are started; no path on a rented node that is not the job's first
};

// The job that this process is in.
std::optional<Enclosing> enclosing_job();

} // namespace stint::cli
