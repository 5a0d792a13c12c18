#include "agent/step_shrinking.hpp"

#include "core/host_list.hpp"

#include <algorithm>

namespace stint::agent {
namespace {

// Gives the most nodes that the step can have.
std::uint32_t keep_to_own_nodes(protocol::StartStep& step, const Placement& given) {
    const auto hosts = given.hosts.empty() ? Words{given.node} : given.hosts;
    const auto is_own = [&](const std::string& name) { return std::ranges::contains(hosts, name); };
    if (!std::ranges::all_of(expand_hosts(step.required_nodes).value_or(Words{}), is_own)) step.required_nodes.clear();
    const auto count = static_cast<std::uint32_t>(hosts.size());
    if (step.first_node) step.first_node = std::min(*step.first_node, count - 1);
    return count - step.first_node.value_or(0);
}

} // namespace

std::string shrink_step(protocol::StartStep& step, const Job& job) {
    const auto& given = job.placement; // of one node
    auto& wanted = step.resources;
    const auto before = wanted;
    const auto cpus = static_cast<std::uint32_t>(given.cpus.size());
    const auto most_nodes = keep_to_own_nodes(step, given);
    wanted.nodes = std::min(wanted.nodes, most_nodes);
    const auto nodes = wanted.exact_nodes ? wanted.nodes : std::min(most_nodes, wanted.tasks.value_or(most_nodes));
    // Each of several programs keeps its tasks.
    if (step.commands.size() > 1 && wanted.cpu_count() > cpus * nodes) wanted.overcommit = true;
    if (!wanted.overcommit) {
        if (wanted.tasks_per_node) wanted.tasks_per_node = std::min(*wanted.tasks_per_node, cpus);
        if (wanted.tasks) wanted.tasks = std::min(*wanted.tasks, wanted.tasks_per_node.value_or(cpus) * nodes);
    }
    const auto each = wanted.tasks_per_node.value_or(((wanted.tasks.value_or(nodes) - 1) / nodes) + 1);
    if (wanted.cpus_per_task) wanted.cpus_per_task = std::clamp(cpus / each, 1U, *wanted.cpus_per_task);
    wanted.least_cpus = std::min(wanted.least_cpus, cpus);
    wanted.gpus = std::min(wanted.gpus, static_cast<std::uint32_t>(given.gpus.size()));
    if (std::size_t{step.gpus_per_task} * each > given.gpus.size()) step.gpus_per_task = 0;
    if (wanted.on_each_node().memory_for(each * wanted.cpus_per_task.value_or(1)) > given.memory) wanted.memory.reset();
    if (!step.binding.chosen.empty()) step.binding = {}; // those are the other site's CPUs
    const auto sizes = [](const Resources& all) {
        return fmt("{} node(s), {} task(s), {} CPU(s) for each and {} GPU(s)", all.nodes, all.task_count(),
                   all.cpus_per_task.value_or(1), all.gpus);
    };
    if (sizes(wanted) == sizes(before)) return "";
    return fmt("{}the step has {}, in place of {}\n", rehearsal_lead, sizes(wanted), sizes(before));
}

} // namespace stint::agent
