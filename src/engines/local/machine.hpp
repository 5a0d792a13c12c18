#pragma once

#include "core/cluster.hpp"
#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::engines::local {

// What the config says of this machine; whatever is absent is found out.
struct MachineSettings {
    std::optional<std::uint32_t> cpus;
    std::optional<Mebibytes> memory;
    std::optional<Words> gpus;
    Words features;
    bool bind_cpus = true;
    std::uint32_t nodes = 1;
    bool enforces_memory = false;
};

// What there is to share out.
struct Machine {
    std::string name;
    std::string boot;
    std::vector<std::uint32_t> cpus;
    Mebibytes memory;
    Words gpus; // as CUDA_VISIBLE_DEVICES names them
    Words features;
    bool bind_cpus = false;
    Words logical_nodes; // if there are several; each has all that is above
    bool enforces_memory = false;
    Drains drains;

    [[nodiscard]] std::span<const std::string> nodes() const {
        return logical_nodes.empty() ? std::span(&name, 1) : std::span(logical_nodes);
    }
    // Among `nodes`. One that is no longer there counts as the first.
    [[nodiscard]] std::size_t place_of(std::string_view node) const;
    // Half of an even share, so that jobs that name no memory leave room for one that does.
    [[nodiscard]] Mebibytes default_memory_per_cpu() const;
    [[nodiscard]] const Words& gpus_for(const Resources& resources) const;
};

// The tightest limits of a process's control groups and their ancestors, version 1 or 2.
struct CgroupLimits {
    std::optional<std::uint32_t> cpus;
    std::optional<Mebibytes> memory;
};
// `membership` is the text of /proc/self/cgroup, and `root` is where the groups are mounted.
CgroupLimits read_cgroup_limits(std::string_view membership, const std::string& root);

// Scripts connect to their nodes by name, and only an address is sure to be found.
inline std::string logical_node_name(std::size_t place) { return fmt("127.0.0.{}", place + 1); }

Machine discover_machine(const MachineSettings& settings);

} // namespace stint::engines::local
