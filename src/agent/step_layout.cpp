#include "agent/step_layout.hpp"

#include "core/host_list.hpp"

#include <algorithm>
#include <ranges>

namespace stint::agent {

Result<std::vector<NodeShare>> lay_out(const protocol::StartStep& request, const Words& hosts,
                                       const std::vector<std::uint32_t>& load) {
    const auto& wanted = request.resources;
    const auto required = TRY(expand_hosts(request.required_nodes));
    const auto excluded = TRY(expand_hosts(request.excluded_nodes));
    for (const auto& name : required) {
        if (!std::ranges::contains(hosts, name))
            return fail(Fault::UnknownNode, name + " is not one of the job's nodes");
    }
    std::vector<std::uint32_t> nodes;
    for (auto node = request.first_node.value_or(0); node < hosts.size(); ++node) {
        if (!std::ranges::contains(excluded, hosts[node])) nodes.push_back(node);
    }
    std::ranges::stable_sort(nodes, {}, [&](std::uint32_t node) {
        return std::pair(!std::ranges::contains(required, hosts[node]), request.first_node ? 0 : load[node]);
    });

    std::size_t count = wanted.exact_nodes ? wanted.nodes : required.empty() ? nodes.size() : required.size();
    if (!wanted.exact_nodes && wanted.tasks) {
        const auto each = wanted.tasks_per_node.value_or(1);
        count = std::min<std::size_t>(count, (*wanted.tasks + each - 1) / each);
    }
    if (count > nodes.size() || count == 0)
        return fail(Fault::TooManyNodes,
                    fmt("Only allocated {} nodes asked for {}", nodes.size(), std::max<std::size_t>(count, 1)));
    nodes.resize(count);
    std::ranges::sort(nodes);

    const auto size = static_cast<std::uint32_t>(count);
    const auto tasks = spread_evenly(wanted.tasks.value_or(size * wanted.tasks_per_node.value_or(1)), size);
    std::vector<NodeShare> shares(count);
    for (std::size_t at = 0; at < count; ++at) shares[at] = {nodes[at], tasks[at]};
    return shares;
}

std::vector<protocol::StartStep> divide(const protocol::StartStep& request, StepId id, const Words& hosts,
                                        const std::vector<NodeShare>& shares) {
    protocol::StepPart part{.id = id};
    for (const auto& share : shares) {
        part.hosts.push_back(hosts[share.node]);
        part.tasks.push_back(share.tasks);
    }
    std::vector<protocol::StartStep> parts;
    for (const auto& share : shares) {
        auto& resources = parts.emplace_back(request).resources;
        parts.back().part = part;
        resources.nodes = 1;
        resources.tasks = share.tasks;
        resources.tasks_per_node.reset();
        if (!request.applications.empty()) resources.least_cpus = 1; // that was for them all
        if (request.gpus_per_task != 0) resources.gpus = request.gpus_per_task * share.tasks;
        ++part.index;
    }
    return parts;
}

Step merge(const std::map<std::uint32_t, Step>& parts, const Words& hosts) {
    auto whole = parts.begin()->second;
    whole.hosts = {hosts[parts.begin()->first]};
    for (const auto& [node, part] : parts | std::views::drop(1)) {
        whole.hosts.push_back(hosts[node]);
        whole.tasks += part.tasks;
        whole.cpus += part.cpus;
        whole.started = std::min(whole.started, part.started);
        whole.ended = whole.ended && part.ended ? std::max(whole.ended, part.ended) : std::nullopt;
        if (worse(whole.exit, part.exit) != whole.exit || part.cancelled_by_user) whole.state = part.state;
        whole.exit = worse(whole.exit, part.exit);
        whole.cancelled_by_user = whole.cancelled_by_user || part.cancelled_by_user;
        add_to(whole.energy, part.energy);
        whole.usage.insert(whole.usage.end(), part.usage.begin(), part.usage.end());
    }
    if (!whole.ended) whole.state = State::Running;
    if (whole.usage.size() != whole.tasks) whole.usage.clear(); // a node has yet to measure
    return whole;
}

} // namespace stint::agent
