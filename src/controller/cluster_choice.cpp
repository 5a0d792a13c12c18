#include "controller/cluster_choice.hpp"

#include "controller/amlhpc_profiles.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

constexpr std::array<std::string_view, 3> workspace_variables{"SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE"};

ChosenCluster configured(const std::string& name, const Environment& variables, const Config& config) {
    ChosenCluster chosen{.name = name, .address = config.of(name).address};
    if (chosen.address && chosen.address->cloud.empty())
        chosen.address->cloud = lookup(variables, "AZUREML_CURRENT_CLOUD").value_or("");
    return chosen;
}

// A workspace that is also in the config has that cluster's name and settings.
ChosenCluster at(WorkspaceAddress address, std::string name, const Environment& variables, const Config& config) {
    address.cloud = lookup(variables, "AZUREML_CURRENT_CLOUD").value_or("");
    for (const auto& [known, cluster] : config.clusters) {
        if (cluster.address && is_same_place(*cluster.address, address)) return configured(known, variables, config);
    }
    while (config.has(name) || name == "all") name += "-azure";
    return {name, address};
}

std::optional<ChosenCluster> by_variables(const Environment& variables, const Config& config) {
    if (!std::ranges::all_of(workspace_variables, [&](auto name) { return variables.contains(name); }))
        return std::nullopt;
    const auto& workspace = variables.at("CI_WORKSPACE");
    return at({variables.at("SUBSCRIPTION"), variables.at("CI_RESOURCE_GROUP"), workspace}, workspace, variables,
              config);
}

Result<ChosenCluster> by_profile(const AmlhpcProfiles& profiles, const std::string& name, const Environment& variables,
                                 const Config& config) {
    return at(TRY(profiles.address_of(name)), name, variables, config);
}

std::unexpected<Error> unknown_cluster(const std::string& name) {
    return fail(Fault::UnknownCluster,
                fmt("No cluster '{0}' known by database.\n'{0}' can't be reached now, or it is an invalid entry for "
                    "--cluster.  Use 'sacctmgr list clusters' to see available clusters.",
                    name),
                "see 'stint cluster list'");
}

Result<ChosenCluster> named(const std::string& name, const Environment& variables, const Config& config) {
    if (config.has(name)) return configured(name, variables, config);
    if (auto chosen = by_variables(variables, config); chosen && chosen->name == name) return std::move(*chosen);
    const auto profiles = TRY(AmlhpcProfiles::read(variables));
    if (!profiles.by_name.contains(name)) return unknown_cluster(name);
    return by_profile(profiles, name, variables, config);
}

Result<ChosenCluster> unnamed(const Environment& variables, const Config& config) {
    if (const auto profile = lookup(variables, "AMLHPC_CLUSTER"))
        return by_profile(TRY(AmlhpcProfiles::read(variables)), *profile, variables, config);
    if (auto chosen = by_variables(variables, config)) return std::move(*chosen);
    if (!config.default_cluster.empty()) return configured(config.default_cluster, variables, config);
    if (const auto profiles = TRY(AmlhpcProfiles::read(variables)); !profiles.current.empty())
        return by_profile(profiles, profiles.current, variables, config);
    Words set;
    Words unset;
    for (const auto name : workspace_variables) (variables.contains(name) ? set : unset).emplace_back(name);
    if (set.empty()) return ChosenCluster{};
    return fail(
        Fault::System,
        fmt("an Azure workspace is half chosen: {} is set, but not {}", join(set, " and "), join(unset, " or ")),
        "set all three; or, to use this machine, set STINT_CLUSTER=local");
}

} // namespace

bool is_same_place(const WorkspaceAddress& left, const WorkspaceAddress& right) {
    return left.service == right.service && same_ignoring_case(left.subscription, right.subscription) &&
           same_ignoring_case(left.resource_group, right.resource_group) &&
           same_ignoring_case(left.workspace, right.workspace);
}

Result<ChosenCluster> choose_cluster(const protocol::Shell& shell, const Config& config) {
    const auto& variables = shell.variables;
    auto names = shell.clusters;
    bool all = std::erase(names, "all") > 0;
    if (names.empty()) names = split_list(lookup(variables, "STINT_CLUSTER").value_or(""));
    all = std::erase(names, "all") > 0 || all;
    if (names.size() > 1) return fail(Fault::System, "name one cluster, or all");
    auto chosen = TRY(names.empty() ? unnamed(variables, config) : named(names[0], variables, config));
    chosen.all = all;
    return chosen;
}

} // namespace stint::controller
