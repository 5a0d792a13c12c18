// What squeue can show.
#pragma once

#include "dialects/slurm/layout.hpp"
#include "dialects/slurm/values.hpp"

namespace stint::slurm {

struct QueueEntry {
    const Job* job = nullptr;
    const Step* step = nullptr; // for squeue --steps
    Instant now;
    SizeStyle sizes;
};

std::span<const Field<QueueEntry>> queue_fields();
std::span<const Field<QueueEntry>> step_fields();

inline std::string batch_host(const Job& job) {
    return job.placement.hosts.empty() ? job.placement.node : job.placement.hosts[0];
}
// cpu=2,mem=2G,node=1
std::string step_tres(Job job, const Step& step, SizeStyle sizes = {});
// When the job is due to start, as far as is known.
std::optional<Instant> start_time(const Job& job, Instant now);

} // namespace stint::slurm
