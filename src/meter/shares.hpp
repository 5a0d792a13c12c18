// The rules by which jobs split the energy of a node's CPUs and memory.
#pragma once

#include "core/units.hpp"
#include <span>
#include <vector>

namespace stint::meter {

struct CpuUse {
    double held = 0;
    double busy = 0;
};

// Each job's part, from 0 to 1. Together they are at most 1, and exactly 1 if the jobs hold every CPU.
std::vector<double> split_node(std::span<const CpuUse> jobs, CpuUse node);

// Likewise, by the memory that each has. If the jobs hold every CPU, nothing else can use the rest, so they share it.
std::vector<double> split_memory(std::span<const Bytes> jobs, Bytes node, bool hold_every_cpu);

} // namespace stint::meter
