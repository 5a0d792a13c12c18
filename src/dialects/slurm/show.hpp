// The records of `scontrol show`, each as its lines.
#pragma once

#include "core/cluster.hpp"
#include "core/job.hpp"

namespace stint::slurm {

Words show_job(const Job& job, Instant now);
// What --details adds to those.
void add_job_details(Words& lines, const Job& job);
Words show_step(const Job& job, const Step& step);
Words show_partition(const Partition& partition);
Words show_node(const Cluster& cluster, const Node& node);
std::string show_config(const Cluster& cluster, Instant now);

std::string record_text(const Words& lines, bool on_one_line);

} // namespace stint::slurm
