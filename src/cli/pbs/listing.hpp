// What qstat and pbsnodes share.
#pragma once

#include "cli/pbs/shared.hpp"
#include "dialects/pbs/nodes.hpp"
#include "dialects/pbs/queues.hpp"
#include "dialects/pbs/records.hpp"

namespace stint::cli::pbs_cli {

// From -F and -D; `usual` is for a listing with neither.
Result<pbs::RecordStyle> record_style(const Arguments& arguments, pbs::RecordStyle::Format usual);

struct JobCounts {
    std::map<std::string, pbs::StateCounts> by_queue;
    pbs::StateCounts in_all;
};
Result<JobCounts> count_jobs(const protocol::Home& home, Dialect flavour);

Result<std::vector<Job>> running_jobs(const protocol::Home& home);
// They point into the arguments.
std::vector<pbs::NodeStatus> nodes_of(const Cluster& cluster, const std::vector<Job>& running);

// qstat -Q, -q and -B.
Result<int> list_queues(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour);
Result<int> list_server(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour);

} // namespace stint::cli::pbs_cli
