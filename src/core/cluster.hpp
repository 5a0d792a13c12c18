// What a cluster consists of, as listings show it.
#pragma once

#include "core/text.hpp"
#include "core/units.hpp"

namespace stint {

inline constexpr std::string_view local_cluster = "local";

struct Node {
    std::string name;
    std::uint32_t cpus = 0;
    std::uint32_t cpus_in_use = 0;
    Mebibytes memory;
    Mebibytes memory_in_use;
    Mebibytes memory_free; // as the system counts it, whatever jobs asked for
    std::uint32_t gpus = 0;
    std::uint32_t gpus_in_use = 0;
    std::uint32_t load_percent = 0;
    Words features;
    std::string architecture;
    std::string system;
    Instant booted;
};

struct Partition {
    std::string name;
    bool is_default = false;
    Mebibytes default_memory_per_cpu;
    std::vector<Node> nodes;
};

struct Cluster {
    std::string name;
    std::vector<Partition> partitions;
    Seconds kill_wait{};
    std::string prolog;
    std::string epilog;
};

} // namespace stint
