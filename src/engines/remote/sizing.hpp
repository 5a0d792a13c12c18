// How many allocations the open offers of one queue need, and which of those that wait are needed no more.
#pragma once

#include "offers/packing.hpp"

namespace stint::engines::remote {

// A worker that runs, or that has been asked for.
struct Capacity {
    offers::Room room;
    std::optional<Seconds> time_left;
    bool is_running = false;
    std::optional<Instant> only_up_to; // it takes no later offer
    Seconds promised{};                // of its time, to jobs that it has or that will have their turn
};

struct Need {
    protocol::Demand demand;
    Instant offered;
    bool is_passed_over = false; // by the workers that run
};

struct Sizing {
    struct Place {
        std::size_t worker = 0; // among the capacities, or from their end on among the new
        bool has_room = false;  // otherwise it waits for its turn there
    };

    std::vector<Place> places;       // by need
    std::vector<std::size_t> rented; // the needs that get a new allocation each
};

struct SizingTerms {
    MachineKind machine;
    std::size_t most_workers = 0; // that the service can run at once
    Seconds spare_time{};
};

// Needs come oldest first, and running workers before the others. While the service has a node, none waits behind a
// busy worker. After that it does, as long as the worker is sure to have time for it.
Sizing size_up(std::vector<Capacity> workers, const std::vector<Need>& needs, const SizingTerms& terms);

} // namespace stint::engines::remote
