#include "compute/attachment.hpp"
#include "controller/cluster_choice.hpp"
#include "engines/slurm/commands.hpp"
#include "manage/commands.hpp"
#include "manage/config_edit.hpp"
#include "manage/table.hpp"
#include "manage/workspace_creation.hpp"
#include "manage/workspace_file.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"

namespace stint::manage {
namespace {

using controller::Config;
using dialects::Arguments;

constexpr std::string_view cluster_usage =
    "stint cluster add NAME [OPTIONS] | create NAME [OPTIONS] | list | use NAME | remove NAME\n"
    "A cluster is this machine (local), an Azure ML workspace, an Azure Batch account (--batch-account) or a Slurm\n"
    "cluster (--slurm). What add is not told of a workspace, it takes from SUBSCRIPTION, CI_RESOURCE_GROUP and\n"
    "CI_WORKSPACE, or else from the nearest config.json. create makes a workspace; see its --help.";

Result<WorkspaceAddress> address_for(const Arguments& arguments) {
    const auto here = TRY(os::current_directory());
    const auto named = arguments.value("config");
    auto address = named ? TRY(read_workspace_file(os::absolute_path(*named, here))).value_or(WorkspaceAddress{})
                         : WorkspaceAddress{os::variable("SUBSCRIPTION").value_or(""),
                                            os::variable("CI_RESOURCE_GROUP").value_or(""),
                                            os::variable("CI_WORKSPACE").value_or("")};
    const auto is_whole_with_options = [&] {
        address = {arguments.value("subscription").value_or(address.subscription),
                   arguments.value("resource-group").value_or(address.resource_group),
                   arguments.value("workspace").value_or(address.workspace), arguments.value("cloud").value_or("")};
        return !address.subscription.empty() && !address.resource_group.empty() && !address.workspace.empty();
    };
    if (is_whole_with_options()) return address;
    if (!named) address = TRY(read_workspace_file(here)).value_or(WorkspaceAddress{});
    if (is_whole_with_options()) return address;
    return fail(Fault::System, "it is not known which workspace is meant",
                "give --subscription, --resource-group and --workspace, or --config FILE");
}

// By its ARM id, or by its name and group.
Result<WorkspaceAddress> account_for(const Arguments& arguments) {
    const auto given = arguments.value("batch-account").value_or("");
    const auto subscription = arguments.value("subscription").or_else([] { return os::variable("SUBSCRIPTION"); });
    const auto group = arguments.value("resource-group");
    if (!given.contains('/') && (!subscription || !group))
        return fail(Fault::System, "it is not known which Batch account is meant",
                    "give its whole id, or add --subscription and --resource-group");
    const auto parts = split_list(
        TRY(given.contains('/') ? compute::batch_account_id(given)
                                : compute::batch_account_id(subscription.value_or(""), group.value_or(""), given)),
        "/");
    return WorkspaceAddress{parts[1], parts[3], parts[7], arguments.value("cloud").value_or(""),
                            service_with("batch_account")};
}

// These two say what the cluster is.
Result<std::string> add_azure(ConfigEdit& edit, const std::string& name, const Arguments& arguments) {
    const auto login = arguments.value("login");
    if (login && !azure::parse_sign_in(*login)) return fail(Fault::Usage, "--login takes " + azure::sign_in_names());
    const bool is_batch = arguments.has("batch-account");
    const auto address = TRY(is_batch ? account_for(arguments) : address_for(arguments));
    edit.add_cluster(name, {{"subscription", address.subscription},
                            {"resource_group", address.resource_group},
                            {is_batch ? "batch_account" : "workspace", address.workspace},
                            {"cloud", address.cloud},
                            {"login", login.value_or("")}});
    return fmt("the {} {} in {}", is_batch ? "Batch account" : "workspace", address.workspace, address.resource_group);
}

Result<std::string> add_slurm(ConfigEdit& edit, const std::string& name, const Arguments& arguments) {
    const auto here = TRY(os::current_directory());
    const auto absolute = [&](const std::string& path) { return path.empty() ? path : os::absolute_path(path, here); };
    const auto named = absolute(arguments.value("slurm").value_or(""));
    const auto slurm = TRY(engines::slurm::find_installation(named.empty() ? os::variable("PATH").value_or("") : named,
                                                             absolute(os::variable("SLURM_CONF").value_or(""))));
    edit.add_cluster(name, {{"slurm", slurm.folder},
                            {"slurm_conf", slurm.configuration},
                            {"folder", absolute(arguments.value("folder").value_or(""))}});
    return fmt("the Slurm cluster of {}/sbatch ({})", slurm.folder, TRY(slurm.version()));
}

Result<> add(ConfigEdit& edit, const std::string& name, const Arguments& arguments) {
    if (!controller::is_cluster_name(name))
        return fail(Fault::System, fmt("'{}' cannot name a cluster", name), "use letters, digits, - and _");
    if (edit.before().has(name)) return fail(Fault::System, fmt("there is a cluster '{}' already", name));
    const bool is_slurm = arguments.has("slurm");
    const bool is_batch = arguments.has("batch-account");
    const auto misplaced = is_slurm   ? "subscription resource-group workspace config cloud login batch-account"
                           : is_batch ? "workspace config folder"
                                      : "folder";
    for (const auto option : split(misplaced, ' ')) {
        if (arguments.has(option))
            return fail(Fault::Usage, fmt("--{} is not for {}", option,
                                          is_slurm   ? "a Slurm cluster"
                                          : is_batch ? "a Batch account"
                                                     : "a workspace"));
    }
    const auto what = TRY(is_slurm ? add_slurm(edit, name, arguments) : add_azure(edit, name, arguments));
    TRY(edit.save([&](const Config& after) { return after.has(name); }));
    say(fmt("{0} is {1}. Check it with 'stint doctor -M {0}', and choose it with 'stint cluster use {0}'.\n", name,
            what));
    return {};
}

Result<> use(ConfigEdit& edit, const std::string& name) {
    edit.set_default(name);
    TRY(edit.save([&](const Config& after) { return after.default_cluster == name; }));
    auto after = edit.before();
    after.default_cluster = name;
    if (const auto chosen = controller::choose_cluster(protocol::current_shell({}), after);
        chosen && chosen->name != name)
        say(fmt("In this shell, variables still choose {}.\n", chosen->name));
    return {};
}

Result<> remove(ConfigEdit& edit, const std::string& name) {
    if (name == local_cluster) return fail(Fault::System, "the cluster local always exists");
    edit.remove_cluster(name);
    if (edit.before().default_cluster == name) edit.set_default("");
    return edit.save([&](const Config& after) {
        return !after.has(name) && after.clusters.size() + 1 == edit.before().clusters.size();
    });
}

Result<> list(const Config& config, std::string_view format) {
    const auto chosen = controller::choose_cluster(protocol::current_shell({}), config);
    std::map<std::string, std::optional<WorkspaceAddress>> clusters{{std::string(local_cluster), std::nullopt}};
    for (const auto& [name, cluster] : config.clusters) clusters[name] = cluster.address;
    if (chosen) clusters[chosen->name] = chosen->address;

    std::vector<std::vector<nlohmann::json>> rows;
    for (const auto& [name, address] : clusters) {
        auto& row = rows.emplace_back(std::vector<nlohmann::json>{
            name, chosen && chosen->name == name, (address ? traits_of(address->service) : this_machine).key});
        if (address && traits_of(address->service).is_rented)
            row.insert(row.end(), {address->subscription, address->resource_group, address->workspace});
        row.resize(6);
    }
    say(TRY(format_table(format, {"name", "current", "engine", "subscription", "resource_group", "workspace"}, rows)));
    return {};
}

} // namespace

Result<int> cluster(const Words& words) {
    if (!words.empty() && words[0] == "create") return create_cluster({words.begin() + 1, words.end()});
    const auto arguments = TRY(dialects::read_or_help(
        cluster_usage,
        {{"subscription", 's', "ID", "the workspace's subscription"},
         {"resource-group", 'g', "NAME", "its resource group"},
         {"workspace", 'w', "NAME", "its name"},
         {"config", 'c', "FILE", "take those three from this config.json"},
         {"batch-account", 0, "NAME|ID", "a Batch account instead, whose pools are the partitions"},
         {"slurm", 0, "[FOLDER]", "a Slurm cluster instead, whose commands are on PATH or in this folder"},
         {"folder", 0, "DIR", "one that its nodes share with this machine, if they do not see stint's own"},
         {"cloud", 0, "NAME", "AzureCloud, AzureUSGovernment or AzureChinaCloud"},
         {"login", 0, "WAY", "always sign in by secret, certificate, workload, instance, cloud-shell, vm or cli"},
         {"format", 0, "table|json|csv", "how to print the list"}},
        words));
    if (!arguments) return 0;
    const auto& operands = arguments->operands;
    const auto verb = operands.empty() ? "list" : operands[0];
    const bool names_one = verb == "add" || verb == "use" || verb == "remove";
    if (names_one ? operands.size() != 2 : verb != "list" || operands.size() > 1)
        return fail(Fault::Usage, fmt("usage: {}", cut(cluster_usage, '\n').head));
    auto edit = TRY(ConfigEdit::open(TRY(protocol::Home::from_environment()).config()));
    if (names_one && verb != "add" && !edit.before().has(operands[1]))
        return fail(Fault::System, fmt("there is no cluster '{}'", operands[1]), "see 'stint cluster list'");
    TRY(verb == "add"      ? add(edit, operands[1], *arguments)
        : verb == "use"    ? use(edit, operands[1])
        : verb == "remove" ? remove(edit, operands[1])
                           : list(edit.before(), arguments->value("format").value_or("table")));
    return 0;
}

} // namespace stint::manage
