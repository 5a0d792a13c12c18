#include "controller/admission.hpp"

#include "core/host_list.hpp"
#include "core/limits.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

std::vector<Error> unknown_site_names(const JobSpec& spec, const Partition& partition) {
    std::vector<Error> unknown;
    const auto has_features = [&](const Node& node) {
        return meets_constraint(spec.constraint, node.features) == true;
    };
    if (!spec.constraint.empty() && std::ranges::none_of(partition.nodes, has_features)) {
        unknown.push_back({Fault::UnknownConstraint, spec.constraint});
    }
    const auto is_known = [&](const std::string& name) {
        // Azure chooses a cluster's nodes, whatever a job would like.
        if (!spec.backend().is_local && !partition.is_instance) return false;
        return name == "localhost" || std::ranges::contains(partition.nodes, name, &Node::name);
    };
    for (const auto* list : {&spec.required_nodes, &spec.excluded_nodes}) {
        if (const auto names = expand_hosts(*list); !names || !std::ranges::all_of(*names, is_known)) {
            unknown.push_back({Fault::UnknownNode, *list});
        }
    }
    if (!spec.reservation.empty()) unknown.push_back({Fault::UnknownReservation, spec.reservation});
    if (!spec.licenses.empty()) unknown.push_back({Fault::UnknownLicense, spec.licenses});
    return unknown;
}

// A real Slurm judges the names itself, and has defaults of its own. But a script whose partition only the catch-all
// stands for is from another site, and so are its other names.
std::vector<Error> admit_to_slurm(JobSpec& spec, const ClusterConfig& settings, const Partition& partition) {
    const auto first = std::string(cut(spec.partition, ',').head);
    if (!first.empty() && first != partition.name && !settings.aliases.contains(first)) {
        for (auto* name : {&spec.account, &spec.qos, &spec.constraint, &spec.reservation, &spec.licenses,
                           &spec.required_nodes, &spec.excluded_nodes})
            name->clear();
    }
    if (spec.partition != partition.name) spec.partition_alias = std::exchange(spec.partition, partition.name);
    if (spec.account.empty() && !settings.accounts.empty()) spec.account = settings.accounts.front();
    return {};
}

Error with_catch_all_advice(Error error, const JobSpec& spec, const ConfigFile& config,
                            const std::vector<Partition>& partitions) {
    Words names;
    for (const auto& partition : partitions) names.push_back(partition.name);
    const auto usual = std::ranges::find_if(partitions, &Partition::is_default);
    if (usual == partitions.end()) return error;
    const auto setting =
        fmt(R"(aliases = {{ "*" = "{}" }} under [clusters.{}] in {})", usual->name, spec.cluster, config.path());
    error.advice = error.fault != Fault::UnknownPartition
                       ? fmt("'{}' means nothing here. With {}, such names are only recorded", error.what, setting)
                       : fmt(R"(the partition{} "{}". To run scripts from other sites unchanged, put {})",
                             names.size() == 1 ? " here is" : "s here are", join(names, R"(", ")"), setting);
    return error;
}

} // namespace

Result<const Partition*> resolve_partition(const std::string& wanted, const ClusterConfig& config,
                                           const std::vector<Partition>& partitions) {
    const auto named = [&](std::string_view name) { return std::ranges::find(partitions, name, &Partition::name); };
    const Partition* first = nullptr;
    for (const auto& name : split_list(wanted)) {
        auto found = named(name);
        for (const auto alias : {std::string_view(name), catch_all}) {
            if (const auto target = config.aliases.find(alias);
                found == partitions.end() && target != config.aliases.end()) {
                found = named(target->second);
            }
        }
        if (found == partitions.end()) return fail(Fault::UnknownPartition, name);
        if (first == nullptr) first = &*found;
    }
    if (first != nullptr) return first;
    const auto usual = std::ranges::find_if(partitions, &Partition::is_default);
    if (usual == partitions.end())
        return fail(Fault::System, "the cluster has no partition: no compute cluster, compute instance or pool");
    if (!config.default_partition.empty() && usual->name != config.default_partition)
        return fail(Fault::UnknownPartition, config.default_partition);
    return &*usual;
}

std::optional<bool> meets_constraint(std::string_view constraint, const Words& features) {
    // Slurm reads from left to right, with no precedence between & and |.
    struct Group {
        bool value = true;
        char operation = '&';
    };
    std::vector<Group> open(1);
    const auto combine = [&](bool value) {
        auto& group = open.back();
        if (group.operation == 0) return false;
        group.value = std::exchange(group.operation, 0) == '|' ? group.value || value : group.value && value;
        return true;
    };
    while (!constraint.empty()) {
        const auto word = constraint.substr(0, std::max<std::size_t>(1, constraint.find_first_of("&|,()[]")));
        constraint.remove_prefix(word.size());
        if (word == "(" || word == "[") {
            open.emplace_back();
        } else if (word == ")" || word == "]") {
            const auto closed = open.back();
            open.pop_back();
            if (open.empty() || closed.operation != 0 || !combine(closed.value)) return std::nullopt;
        } else if (word == "&" || word == "," || word == "|") {
            if (std::exchange(open.back().operation, word[0]) != 0) return std::nullopt;
        } else if (!combine(std::ranges::contains(features, cut(word, '*').head))) {
            return std::nullopt;
        }
    }
    if (open.size() != 1 || open[0].operation != 0) return std::nullopt;
    return open[0].value;
}

std::string default_account(const ClusterConfig& config) {
    return config.accounts.empty() ? os::current_user().name : config.accounts.front();
}

Result<std::vector<Error>> admit(JobSpec& spec, const ConfigFile& config, const std::vector<Partition>& partitions) {
    const auto& settings = config.of(spec);
    if (spec.name.size() > limits::job_name_bytes) {
        return fail(Fault::System, fmt("the job's name is longer than the limit of {} bytes", limits::job_name_bytes));
    }
    const auto resolved = resolve_partition(spec.partition, settings, partitions);
    if (!resolved) return std::unexpected(with_catch_all_advice(resolved.error(), spec, config, partitions));
    const auto& partition = **resolved;
    if (spec.backend().has_own_steps) return admit_to_slurm(spec, settings, partition);
    auto unknown = unknown_site_names(spec, partition);
    if (!unknown.empty() && !settings.aliases.contains(catch_all))
        return std::unexpected(with_catch_all_advice(unknown.front(), spec, config, partitions));
    const auto excluded = expand_hosts(spec.excluded_nodes).value_or(Words{});
    if (!excluded.empty() && std::ranges::all_of(partition.nodes, [&](const Node& node) {
            return std::ranges::contains(excluded, node.name);
        })) {
        return fail(Fault::TooManyNodes, "the job excludes every node");
    }

    if (spec.partition != partition.name) spec.partition_alias = std::exchange(spec.partition, partition.name);
    if (spec.account.empty()) spec.account = default_account(settings);
    if (spec.qos.empty()) spec.qos = "normal";
    spec.resources.default_to(partition.default_memory_per_cpu);
    return unknown;
}

} // namespace stint::controller
