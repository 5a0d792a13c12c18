#include "manage/usage/scope.hpp"

#include "azure/workspace.hpp"
#include "manage/workspace_file.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using controller::ChosenCluster;

class Chooser {
public:
    Chooser(const Environment& variables, const controller::Config& config)
        : variables_(&variables), config_(&config) {}

    [[nodiscard]] Result<ChosenCluster> named(const Words& names) const {
        return controller::choose_cluster({names, *variables_}, *config_);
    }

    // As the three variables would choose it, so a workspace that is in the config has that cluster's settings.
    [[nodiscard]] Result<std::optional<ChosenCluster>> from_file(const std::string& place) const {
        const auto address = TRY(read_workspace_file(os::absolute_path(place, TRY(os::current_directory()))));
        if (!address) return std::nullopt;
        auto variables = *variables_;
        variables.erase("STINT_CLUSTER");
        variables["SUBSCRIPTION"] = address->subscription;
        variables["CI_RESOURCE_GROUP"] = address->resource_group;
        variables["CI_WORKSPACE"] = address->workspace;
        return TRY(controller::choose_cluster({{}, variables}, *config_));
    }

    // A compute instance has only two of the variables, and a config.json.
    [[nodiscard]] Result<ChosenCluster> own_workspace() const {
        auto chosen = named({});
        if (chosen ? has_run_history(*chosen) : chosen.error().fault == Fault::UnknownCluster) return chosen;
        if (auto found = TRY(from_file("."))) return std::move(*found);
        return fail(Fault::System,
                    chosen ? fmt("sweeps are of an Azure ML workspace, and the cluster {} is not one", chosen->name)
                           : chosen.error().what,
                    "choose one with -M or 'stint cluster use', or give its config.json with --config");
    }

    void add(ChosenCluster cluster) {
        const auto key_of = [&](const ChosenCluster& one) {
            return one.address ? azure::workspace_key(*one.address, *variables_) : "";
        };
        if (!std::ranges::contains(scope_.clusters, key_of(cluster), key_of))
            scope_.clusters.push_back(std::move(cluster));
    }

    Result<> add_everything() {
        scope_.is_everything = true;
        add({});
        for (const auto& [name, settings] : config_->clusters) add(TRY(named({name})));
        // Any program may have a config.json, so one that is not Azure's is no fault here.
        if (auto own = own_workspace()) add(std::move(*own));
        return {};
    }

    [[nodiscard]] const Scope& scope() const { return scope_; }

private:
    const Environment* variables_;
    const controller::Config* config_;
    Scope scope_;
};

} // namespace

bool has_run_history(const ChosenCluster& cluster) {
    return cluster.address && traits_of(cluster.address->service).has_workspace;
}

Result<Scope> choose_scope(const Arguments& arguments, const Environment& variables, const controller::Config& config) {
    Chooser chooser(variables, config);
    for (const auto& name : arguments.list("clusters")) {
        if (name == "all") TRY(chooser.add_everything());
        else chooser.add(TRY(chooser.named({name})));
    }
    if (const auto place = arguments.value("config")) {
        auto found = TRY(chooser.from_file(*place));
        if (!found) return fail(Fault::Input, fmt("there is no config.json in or above {}", *place));
        chooser.add(std::move(*found));
    }
    if (chooser.scope().clusters.empty() && !arguments.has("sweeps")) TRY(chooser.add_everything());
    if (chooser.scope().clusters.empty()) chooser.add(TRY(chooser.own_workspace()));
    auto scope = chooser.scope();
    if (arguments.has("sweeps")) std::erase_if(scope.clusters, std::not_fn(has_run_history));
    if (scope.clusters.empty()) return fail(Fault::Input, "sweeps are of an Azure ML workspace, and -M names none");
    return scope;
}

} // namespace stint::manage
