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

// idle, mixed, allocated or down
std::string_view node_state(const Node& node);
std::string node_gres(const Node& node);
std::string node_features(const Node& node);

} // namespace stint::slurm
