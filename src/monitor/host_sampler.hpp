#pragma once

#include "monitor/plan.hpp"
#include "os/fd.hpp"

namespace stint::monitor {

// Becomes the one sampler of this host's ranks, who reach it at `listener`, and returns when the run is stored or
// left to another host.
//
// It is a process apart from every rank, so that a rank that fails can end at once, as its launcher must see it do,
// while the others are still measured; and so that whatever kills the ranks leaves someone to write the report.
void run_host_sampler(const Plan& plan, const std::string& launch, os::Fd listener);

} // namespace stint::monitor
