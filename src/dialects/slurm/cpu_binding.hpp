// --cpu-bind, and what a task is told of it.
#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::slurm {

Result<protocol::CpuBinding> parse_cpu_binding(std::string_view text);
// `masks` are those of the node's tasks.
void add_binding_variables(Environment& environment, const protocol::CpuBinding& binding, const Words& masks);
// What `verbose` prints for each task.
std::string binding_report(const Job& job, std::uint32_t task, std::uint32_t local_task, std::int32_t pid,
                           std::string_view mask, bool is_set);

} // namespace stint::slurm
