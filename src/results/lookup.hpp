// Finding things in a result tree.
#pragma once

#include "results/tree.hpp"

namespace stint::results {

// Empty if it is absent, or is not text.
std::string_view attribute_text(const Node& node, std::string_view name);
const Node* find_child(const Node& node, std::string_view id);
// The one that began last; null if there is none.
const Node* latest_run(const Node& app);
bool has_estimate(const Node& node);

} // namespace stint::results
