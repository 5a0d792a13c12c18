#include "results/lookup.hpp"

#include <algorithm>

namespace stint::results {

std::string_view attribute_text(const Node& node, std::string_view name) {
    const auto found = node.attributes.find(name);
    const auto* text = found == node.attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
    return text != nullptr ? std::string_view(*text) : std::string_view();
}

const Node* find_child(const Node& node, std::string_view id) {
    const auto found = std::ranges::find(node.children, id, &Node::id);
    return found == node.children.end() ? nullptr : &*found;
}

const Node* latest_run(const Node& app) {
    const auto began = [](const Node& run) { return attribute_text(run, "execution_dt"); };
    const auto found = std::ranges::max_element(app.children, {}, began);
    return found == app.children.end() ? nullptr : &*found;
}

bool has_estimate(const Node& node) {
    const auto source = attribute_text(node, attribute::energy_source);
    return source == "estimated" || source == "mixed";
}

} // namespace stint::results
