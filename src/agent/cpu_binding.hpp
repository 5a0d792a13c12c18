#pragma once

#include "protocol/agent_messages.hpp"

namespace stint::agent {

using Cpus = std::vector<std::uint32_t>;

// The CPUs of each of a node's tasks, as --cpu-bind asks. An empty list leaves its task unbound. `share` is the step's.
Result<std::vector<Cpus>> bind_tasks(const protocol::Launch& launch, const protocol::StartStep& request,
                                     const Cpus& share);

// 0x3
std::string mask_text(const Cpus& cpus);

} // namespace stint::agent
