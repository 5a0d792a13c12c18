// A cluster as a server, and its partitions as queues.
#pragma once

#include "core/job_spec.hpp"
#include "dialects/pbs/records.hpp"

namespace stint::pbs {

// Of jobs, by the letter of their state.
class StateCounts {
public:
    void add(char state) { ++counts_[state]; }
    [[nodiscard]] std::uint64_t in(std::string_view states) const;
    [[nodiscard]] std::uint64_t total() const { return in("QHWRBSE"); }

private:
    std::map<char, std::uint64_t> counts_;
};

struct QueueStatus {
    const Partition* partition;
    StateCounts jobs;
};

// qstat -Q
std::string queue_table(const std::vector<QueueStatus>& queues);
// qstat -q
std::string queue_limits_table(const std::vector<QueueStatus>& queues, std::string_view server);
Record queue_record(const QueueStatus& queue);

// qstat -B
std::string server_table(const Cluster& cluster, const StateCounts& jobs);
Record server_record(const Cluster& cluster, const StateCounts& jobs, Dialect flavour);

} // namespace stint::pbs
