// stint cluster create.
#include "compute/requests.hpp"
#include "controller/cluster_choice.hpp"
#include "manage/config_edit.hpp"
#include "manage/waiting.hpp"
#include "manage/workspace_creation.hpp"
#include "protocol/home.hpp"

namespace stint::manage {
namespace {

// True if the name stands for that workspace already.
Result<bool> check_cluster_name(const controller::Config& config, const std::string& name,
                                const WorkspaceAddress& address) {
    if (!controller::is_cluster_name(name))
        return fail(Fault::System, fmt("'{}' cannot name a cluster", name), "use letters, digits, - and _");
    if (!config.has(name)) return false;
    if (const auto& known = config.of(name).address; known && controller::is_same_place(*known, address)) return true;
    return fail(Fault::System, fmt("there is a cluster '{}' already", name));
}

Result<> add_to_config(const std::string& path, const std::string& name, const WorkspaceAddress& address,
                       const Arguments& arguments) {
    auto edit = TRY(ConfigEdit::open(path));
    if (TRY(check_cluster_name(edit.before(), name, address))) return {};
    edit.add_cluster(name, {{"subscription", address.subscription},
                            {"resource_group", address.resource_group},
                            {"workspace", address.workspace},
                            {"cloud", address.cloud},
                            {"login", arguments.value("login").value_or("")}});
    return edit.save([&](const controller::Config& after) { return after.has(name); });
}

Result<int> create_named(const std::string& name, const Arguments& arguments) {
    const auto location = region_name(arguments.value("location").value_or(""));
    if (location.empty())
        return fail(Fault::Usage, "give the region that your data may be in, as in --location westeurope");
    TRY(duration_option(arguments, "timeout"));
    const auto most_nodes = TRY(count_option(arguments, "max-nodes"));
    const Compute first{.name = "cpu",
                        .kind = Kind::Cluster,
                        .size = arguments.value("size").value_or("Standard_DS3_v2"),
                        .is_spot = arguments.has("spot"),
                        .scale = {0, most_nodes.value_or(4), compute::usual_node_idle_time}};
    if (first.scale.most == 0) return fail(Fault::Input, "--max-nodes is at least 1");
    controller::ConfigFile config(TRY(protocol::Home::from_environment()).config());
    config.refresh();
    TRY(config.health());
    auto subscription = TRY(Subscription::choose(arguments));
    const WorkspaceAddress address{subscription.id, arguments.value("resource-group").value_or("stint-" + name),
                                   arguments.value("workspace").value_or(name), subscription.cloud};
    TRY(check_cluster_name(config.settings(), name, address));
    const auto creation = TRY(WorkspaceCreation::plan(std::move(subscription),
                                                      {address, location, !arguments.has("no-storage-keys")}, {first}));
    creation.show();
    if (arguments.has("dry-run")) {
        say("This was a dry run: nothing has changed.\n");
        return 0;
    }
    if (creation.has_work() && !arguments.has("yes") && !agrees("Go ahead?"))
        return fail(Fault::System, "nothing has changed", "answer y, or give --yes");
    TRY(creation.carry_out(arguments));
    TRY(add_to_config(config.path(), name, address, arguments));
    say(fmt("{0} is ready. Choose it with 'stint cluster use {0}', and try it with 'stint doctor -M {0} --submit'.\n",
            name));
    return 0;
}

} // namespace

Result<int> create_cluster(const Words& words) {
    constexpr std::string_view synopsis = "stint cluster create NAME --location REGION [OPTIONS]";
    const auto arguments = TRY(dialects::read_or_help(
        fmt("{}\nMakes an Azure ML workspace with a compute cluster that scales to zero, and adds it. It shows the "
            "plan first.\n"
            "After a failure or an interruption, the same command carries on.",
            synopsis),
        {{"location", 'l', "REGION", "where, such as westeurope"},
         {"subscription", 's', "ID", "by default SUBSCRIPTION, or else the only one that you have"},
         {"resource-group", 'g', "NAME", "made if need be; stint-NAME by default"},
         {"workspace", 'w', "NAME", "NAME by default"},
         {"size|vm-size", 0, "SIZE", "of the first cluster's nodes; Standard_DS3_v2 by default"},
         {"max-nodes", 0, "N", "the most that it grows to; 4 by default"},
         {"spot", 0, "", "use cheaper nodes, which Azure may take back"},
         {"no-storage-keys", 0, "", "reach storage by roles alone; giving yourself those needs Owner"},
         {"cloud", 0, "NAME", "AzureCloud, AzureUSGovernment or AzureChinaCloud"},
         {"login", 0, "WAY", "always sign in this way"},
         {"yes", 'y', "", "do not ask"},
         dry_run_option,
         timeout_option},
        words));
    if (!arguments) return 0;
    if (arguments->operands.size() != 1) return fail(Fault::Usage, fmt("usage: {}", synopsis));
    return create_named(arguments->operands[0], *arguments);
}

} // namespace stint::manage
