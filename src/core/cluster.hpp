// What a cluster consists of, as listings show it. Stored: new fields and values go last.
#pragma once

#include "core/backends.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include <map>

namespace stint {

inline constexpr std::string_view local_cluster = "local";

// A node that starts no more jobs.
struct Drain {
    std::string reason;
    Instant since;
};
using Drains = std::map<std::string, Drain, std::less<>>; // by node

struct Node {
    enum class Power : std::uint8_t { On, Off, Starting, Down, Absent };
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
    Power power = Power::On;
    std::optional<Drain> drain;
};

// A size of rented machine.
struct MachineKind {
    std::string name;
    std::uint32_t cpus = 1;
    std::uint32_t gpus = 0;
    Mebibytes memory;
    bool is_spot = false;
    std::optional<Money> hourly; // its list price

    // If not, only its CPUs are, from its name.
    [[nodiscard]] bool is_known() const { return memory != Mebibytes{}; }
    // For a container's /dev/shm: half, as Linux has it. Every size has 2 GiB for each CPU, or nearly.
    [[nodiscard]] Mebibytes shared_memory() const { return {is_known() ? memory.count / 2 : cpus * 1024ULL}; }
};

// The most cores that a service lets its user have, of one family of sizes or of all.
struct CoreQuota {
    std::string name;
    std::uint32_t limit = 0;
    std::uint32_t used = 0;

    [[nodiscard]] std::uint32_t left() const { return limit - std::min(limit, used); }
};

// What a partition that is an Azure Batch pool has beside the rest.
struct Pool {
    std::string id;
    std::string account;     // its ARM id
    std::uint32_t slots = 1; // tasks at once on a node
    bool is_windows = false;
    bool joins_nodes = false; // a task can have several
    bool has_containers = false;
    std::optional<std::uint32_t> most_nodes; // of one that stint makes grow
};

struct Partition {
    std::string name;
    bool is_default = false;
    Mebibytes default_memory_per_cpu;
    std::vector<Node> nodes;
    MachineKind machine; // if they are rented
    bool is_up = true;
    bool is_instance = false; // one person's machine, not a cluster
    std::optional<Seconds> default_time;
    Service service{};
    std::optional<Pool> pool;
    std::optional<Seconds> longest_time;
    std::optional<CoreQuota> quota;
    bool lacks_identity = false; // so its nodes cannot pull the images that its workspace builds

    // Could it have more nodes but for that?
    [[nodiscard]] bool is_held_by_quota() const {
        return quota && quota->limit < std::max<std::size_t>(1, nodes.size()) * machine.cpus;
    }
};

struct Cluster {
    std::string name;
    std::vector<Partition> partitions;
    Seconds kill_wait{};
    std::string prolog;
    std::string epilog;
};

} // namespace stint
