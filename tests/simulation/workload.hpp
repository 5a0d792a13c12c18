// Mixed jobs through every kind of mishap, and the check that each ran exactly once.
#pragma once

#include "simulation.hpp"

namespace stint::simulation {

struct Workload {
    std::uint64_t seed = 1;
    std::uint64_t jobs = 2000; // counting each task of an array
    std::uint32_t nodes = 8;
    std::uint32_t cpus = 16;
    std::uint32_t largest_array = 20;
    Seconds node_life{1200}; // on average, until it is preempted
};

struct Findings {
    std::uint64_t jobs = 0;
    std::uint64_t completed = 0;
    std::uint64_t runs_cut_off = 0;
    std::uint64_t ends_lost = 0; // among those
    std::uint64_t controller_kills = 0;
    std::size_t most_workers = 0;
    std::size_t allocations = 0;
    Duration time{};
    Words violations;

    bool operator==(const Findings&) const = default;
};

// The ledger is kept in `folder`.
Findings run_workload(const std::string& folder, const Workload& workload);

} // namespace stint::simulation
