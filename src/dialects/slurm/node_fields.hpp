// What sinfo can show.
#pragma once

#include "core/cluster.hpp"
#include "dialects/slurm/layout.hpp"

namespace stint::slurm {

struct NodeEntry {
    const Cluster* cluster = nullptr;
    const Partition* partition = nullptr;
    const Node* node = nullptr; // the first of those that the line is about
    std::vector<const Node*> nodes;
};

std::span<const Field<NodeEntry>> node_fields();

// Does this field count or list a line's nodes? Any other must be the same for them all.
bool is_summary(const FieldName& field);

struct UseCount {
    std::uint64_t allocated = 0;
    std::uint64_t idle = 0;
    std::uint64_t other = 0;

    [[nodiscard]] std::uint64_t total() const { return allocated + idle + other; }
};
// Of a line's nodes, or of their CPUs.
UseCount count_by_use(const NodeEntry& entry, bool of_cpus);

// idle, mixed, allocated, draining, drained or down
std::string_view node_state(const Node& node);
// As scontrol has it: IDLE, then DRAIN and the like.
Words node_state_flags(const Node& node);
// Absent if Slurm has no state of that name.
std::optional<bool> is_in_state(const Node& node, std::string_view name);
Words partitions_with(const Cluster& cluster, const Node& node);
std::string node_gres(const Node& node);
std::string node_features(const Node& node);

} // namespace stint::slurm
