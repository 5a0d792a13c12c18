// What sinfo can show.
#pragma once

#include "core/cluster.hpp"
#include "dialects/slurm/layout.hpp"

namespace stint::slurm {

struct NodeEntry {
    const Cluster* cluster = nullptr;
    const Partition* partition = nullptr;
    const Node* node = nullptr;
};

std::span<const Field<NodeEntry>> node_fields();

// idle, mixed or allocated
std::string_view node_state(const Node& node);
std::string node_gres(const Node& node);
std::string node_features(const Node& node);

} // namespace stint::slurm
