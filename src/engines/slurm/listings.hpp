// What a real Slurm's sinfo, squeue and sacct print.
#pragma once

#include "core/service_job.hpp"

namespace stint::engines::slurm {

inline constexpr const char* node_format = "%N|%P|%a|%l|%L|%c|%m|%e|%C|%T|%G|%f";
inline constexpr std::size_t node_fields = 12;
std::vector<Partition> parse_partitions(const std::vector<Words>& rows);

// A job, or the tasks of an array that are in one state.
struct Entry {
    std::string id; // the array's
    std::string script;
    ServiceJob service_job; // with its workers
};

inline constexpr const char* queue_format = "%F|%K|%T|%r|%o";
inline constexpr std::size_t queue_fields = 5;
Entry parse_queued(const Words& row);

inline constexpr const char* account_format = "JobID,State";
inline constexpr std::size_t account_fields = 2;
Entry parse_accounted(const Words& row);

} // namespace stint::engines::slurm
