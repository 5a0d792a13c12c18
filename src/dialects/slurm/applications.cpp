#include "dialects/slurm/applications.hpp"

#include "core/limits.hpp"
#include "dialects/slurm/requests.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

constexpr std::string_view separator = ":";
constexpr std::string_view own_sizes = "ntasks nodes ntasks-per-node cpus-per-task";

struct Component {
    JobOptions options;
    Words command;
};

Result<std::vector<Component>> components_of(const JobOptionTable& table, const JobOptions& given, Words operands) {
    std::vector<Component> components{{given}};
    while (has_applications(operands)) {
        const auto colon = std::ranges::find(operands, separator);
        components.back().command.assign(operands.begin(), colon);
        const Words rest(colon + 1, operands.end());
        operands = TRY(table.apply(components.emplace_back(JobOptions{.now = given.now}).options, rest));
    }
    if (operands.empty()) return fail(Fault::Input, "No command given to execute.");
    components.back().command = std::move(operands);
    // One with no command has the next one's.
    for (auto at = components.size() - 1; at > 0; --at) {
        if (components[at - 1].command.empty()) components[at - 1].command = components[at].command;
    }
    return components;
}

} // namespace

bool has_applications(const Words& operands) {
    return std::distance(std::ranges::find(operands, separator), operands.end()) > 1;
}

Result<Applications> join_applications(const JobOptionTable& table, const JobOptions& given, Words operands,
                                       JobOptions& options) {
    Applications joined;
    std::uint64_t cpus = 0;
    for (const auto& [own, command] : TRY(components_of(table, given, std::move(operands)))) {
        for (const auto& [name, source] : own.sources) {
            if (source.treatment == Treatment::Ignored || std::ranges::contains(split(own_sizes, ' '), name) ||
                options.value(name) == own.value(name))
                continue;
            return fail(Fault::Input, fmt("{} cannot differ between the programs of one step; give it before the first",
                                          source.spelling));
        }
        const auto wanted = TRY(requested_resources(own));
        const auto tasks = wanted.task_count();
        if (tasks > limits::step_tasks - joined.commands.size())
            return fail(Fault::Input, fmt("a step of several programs may have up to {} tasks", limits::step_tasks));
        joined.sizes.push_back({tasks, wanted.cpus_per_task});
        joined.commands.insert(joined.commands.end(), tasks, command);
        cpus += std::uint64_t{tasks} * wanted.cpus_per_task.value_or(1);
    }
    for (const auto name : split(own_sizes, ' ')) options.values.erase(name);
    options.spec.resources.nodes = 1;
    options.values["ntasks"] = std::to_string(joined.commands.size());
    const auto each = joined.sizes.front().cpus_per_task;
    if (!std::ranges::all_of(joined.sizes, [&](const auto& size) { return size.cpus_per_task == each; }))
        options.values["mincpus"] = std::to_string(std::min<std::uint64_t>(cpus, INT32_MAX));
    else if (each) options.values["cpus-per-task"] = std::to_string(*each);
    return joined;
}

} // namespace stint::slurm
