// What pbsnodes says of a node.
#pragma once

#include "core/cluster.hpp"
#include "core/job.hpp"
#include "dialects/pbs/records.hpp"

namespace stint::pbs {

struct NodeStatus {
    const Node* node;
    const Partition* partition;
    std::vector<const Job*> jobs;
};

std::string_view node_state(const NodeStatus& status, Dialect flavour);
// `lists_slots` gives a job once for each of its CPUs, as every format does but JSON.
Record node_record(const NodeStatus& status, Dialect flavour, bool lists_slots);

// pbsnodes -S, or with `of_jobs`, -Sj.
std::string summary_header(bool of_jobs);
std::string summary_row(const NodeStatus& status, bool of_jobs, bool cuts);

} // namespace stint::pbs
