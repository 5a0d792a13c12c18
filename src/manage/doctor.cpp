#include "azure/workspace.hpp"
#include "controller/cluster_choice.hpp"
#include "controller/engines.hpp"
#include "engines/batch/connection.hpp"
#include "engines/remote/mounts.hpp"
#include "engines/slurm/connection.hpp"
#include "manage/commands.hpp"
#include "manage/trials.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

namespace remote = engines::remote;

constexpr std::string_view doctor_usage =
    "stint doctor [OPTIONS]\nChecks each thing that jobs need, and says how to mend "
    "what is missing. Exits with 1 if anything is.";
constexpr std::string_view role = "ask an owner of the workspace for the role AzureML Data Scientist";

Result<std::string> describe_computes(const std::vector<Partition>& partitions) {
    Words names;
    for (const auto& partition : partitions) {
        if (partition.is_up && !partition.nodes.empty())
            names.push_back(fmt("{}{} ({} x {})", partition.name, partition.is_default ? "*" : "",
                                partition.nodes.size(), partition.machine.name));
    }
    if (names.empty())
        return fail(Fault::Missing, "there is no compute that can take jobs",
                    "create a compute cluster with 'stint compute create', start an instance, or give a pool nodes");
    return join(names, ", ");
}

Result<std::string> describe_prices(const std::vector<Partition>& partitions) {
    for (const auto& partition : partitions) {
        if (!partition.machine.hourly)
            return fmt("not known for {}, so --test-only shows none; a Reader role on the subscription may help",
                       partition.machine.name);
    }
    return "known for every compute";
}

Result<std::string> try_storage(const Result<os::Store*>& store, std::string_view name) {
    auto& storage = *TRY(store);
    const auto blob = "stint/doctor/" + protocol::new_token();
    TRY(storage.put(blob, "stint"));
    TRY(storage.remove(blob));
    return fmt("{} can be written", name);
}

Result<std::string> describe_files(const protocol::Shell& shell, const std::vector<Datastore>& datastores,
                                   TrialSite& site) {
    const JobSpec spec{.work_dir = TRY(os::current_directory())};
    const auto declared = lookup(shell.variables, remote::mounts_variable).value_or("");
    auto known = TRY(remote::known_mounts(os::read_file("/proc/self/mounts").value_or(""), declared, datastores));
    for (const auto& mount : TRY(remote::mounts_for(spec, std::move(known), datastores, ""))) {
        site.is_on_share = mount.holds(spec.work_dir);
        if (site.is_on_share) return fmt("jobs see this folder, which is on {}", mount.source);
    }
    return "this folder is on no share, so jobs work in a copy, as --datamover or the config says";
}

std::string describe_identity(const azure::Identity& identity) {
    return fmt("{}, by {}", identity.name, azure::sign_in_name(identity.method));
}

void take_partitions(const std::vector<Partition>& partitions, TrialSite& site, Findings& findings) {
    if (const auto usual = std::ranges::find_if(partitions, &Partition::is_default); usual != partitions.end())
        site.partition = usual->name;
    const auto blocked = std::ranges::count_if(
        partitions, [](const Partition& one) { return one.quota && one.quota->limit < one.machine.cpus; });
    if (blocked != 0)
        findings.warn("quota", fmt("allows no node of {} compute(s); see 'stint compute sizes'", blocked));
    const auto nameless =
        std::ranges::count_if(partitions, [](const Partition& one) { return one.lacks_identity && !one.is_instance; });
    if (nameless != 0)
        findings.warn(
            "images",
            fmt("{} cluster(s) have no identity, and may be unable to pull images that Azure builds", nameless));
}

Result<> examine(const protocol::Shell& shell, const WorkspaceAddress& address,
                 const controller::ClusterConfig& settings, TrialSite& site, Findings& findings) {
    const auto identity = azure::choose_identity(shell.variables, settings.sign_in);
    TRY(findings.note("identity", identity.transform(describe_identity)));
    const auto opened = azure::Workspace::open(address, *identity);
    const auto fault = opened ? Fault::System : opened.error().fault;
    TRY(findings.note("workspace", opened.transform([&](const auto&) {
        return fmt("{} in {}", address.workspace, address.resource_group);
    }),
                      fault == Fault::NeedsLogin
                          ? "check this identity's variables, or choose another way with the cluster's login setting"
                      : fault == Fault::Missing ? "check the subscription, the resource group and the workspace's name"
                                                : role));
    auto& workspace = **opened;
    site.workspace = *opened;
    findings.record("sign-in", azure::sign_in_name(identity->method));
    const auto partitions = workspace.partitions().transform(
        [&](auto found) { return controller::partitions_of({.partitions = std::move(found)}, settings); });
    TRY(findings.note("computes", partitions.and_then(describe_computes), role));
    (void)findings.note("prices", describe_prices(*partitions));
    take_partitions(*partitions, site, findings);
    (void)findings.note("history", workspace.unfinished_runs(partitions->front().name).transform([](const auto&) {
        return std::string("run history answers");
    }),
                        role);
    if (workspace.refuses_filters())
        findings.warn("history", "refuses our filter, so listings see only a compute's newest 500 jobs of others");
    const auto stores = workspace.datastores();
    if (stores && !std::ranges::all_of(*stores, &Datastore::has_secret))
        findings.warn("keys", "a datastore has none, so jobs mount it as you, or as job_identity says");
    (void)findings.note("storage", try_storage(workspace.storage(), azure::blob_datastore),
                        "ask for the role AzureML Data Scientist, or Storage Blob Data Contributor on the workspace's "
                        "storage account, and check its firewall");
    (void)findings.note("files",
                        stores.and_then([&](const auto& found) { return describe_files(shell, found, site); }));
    return {};
}

Result<> examine_account(const protocol::Shell& shell, const WorkspaceAddress& address,
                         const controller::ClusterConfig& settings, TrialSite& site, Findings& findings) {
    constexpr std::string_view batch_role = "ask an owner of the account for the role Azure Batch Data Contributor";
    const auto identity = azure::choose_identity(shell.variables, settings.sign_in);
    TRY(findings.note("identity", identity.transform(describe_identity)));
    const auto opened =
        engines::batch::open({.address = address, .identity = identity->name},
                             {std::string(azure::sign_in_name(identity->method)), identity->variables}, {"doctor"});
    TRY(findings.note("account", opened.transform([&](const auto&) {
        return fmt("{} in {}", address.workspace, address.resource_group);
    }),
                      "check the subscription, the resource group and the account's name, and that you may read it"));
    const auto partitions = (*opened)->catalog().transform(
        [&](auto found) { return controller::partitions_of({.partitions = std::move(found.partitions)}, settings); });
    TRY(findings.note("pools", partitions.and_then(describe_computes), batch_role));
    (void)findings.note("prices", describe_prices(*partitions));
    take_partitions(*partitions, site, findings);
    return findings.note("storage",
                         try_storage((*opened)->backend(address.service)->store(), "the linked storage account"),
                         "ask for the right to list its keys, or for the role Storage Blob Data Contributor on it");
}

Result<> examine_slurm(const controller::ClusterConfig& settings, const std::string& folder, Findings& findings) {
    const engines::slurm::Installation slurm{settings.slurm_commands, settings.slurm_conf};
    TRY(findings.note("commands", slurm.version(), "set the cluster's slurm setting to the folder of Slurm's sbatch"));
    const auto opened = engines::slurm::open({}, engines::slurm::credentials_for(slurm, folder), {"doctor"});
    const auto catalog = opened.and_then([](const auto& connection) { return connection->catalog(); });
    TRY(findings.note("partitions",
                      catalog.and_then([](const auto& found) { return describe_computes(found.partitions); })));
    return findings.note("folder",
                         try_storage((*opened)->backend({})->store(), folder + ", which the nodes must see too,"));
}

void examine_all(const protocol::Home& home, Arguments arguments, Findings& findings) {
    const auto shell = protocol::current_shell(home.clusters());
    controller::ConfigFile config(home.config());
    config.refresh();
    const auto chosen = config.health().and_then([&] { return controller::choose_cluster(shell, config.settings()); });
    if (!findings.note("cluster", chosen.transform([](const auto& found) { return found.name; }))) return;
    (void)findings.note("controller", protocol::ask(home, protocol::Status{}).transform([&](const auto&) {
        return "keeps its ledger in " + home.state();
    }));
    const auto& settings = config.settings().of(chosen->name);
    // A Slurm cluster's nodes must see the job's folder.
    TrialSite site{settings.slurm_commands.empty() ? os::variable("TMPDIR").value_or("/tmp")
                                                   : settings.folder_in(home.state(), chosen->name)};
    if (const auto& address = chosen->address) {
        const auto& backend = traits_of(address->service);
        site.is_rented = backend.is_rented;
        findings.record("engine", backend.key);
        if (backend.is_rented) findings.record("cloud", azure::known_cloud(address->cloud).value_or("another"));
        (void)(backend.has_workspace ? examine(shell, *address, settings, site, findings)
               : backend.is_rented   ? examine_account(shell, *address, settings, site, findings)
                                     : examine_slurm(settings, site.place, findings));
    }
    // Or the job of two nodes could go to a dearer one.
    if (!arguments.has("partition") && !site.partition.empty())
        arguments.options.push_back({.name = "partition", .value = site.partition});
    if (findings.all_well() && arguments.has("submit")) run_trials(home, arguments, site, findings);
}

} // namespace

Result<int> doctor(const Words& words) {
    const auto arguments = TRY(dialects::read_or_help(
        doctor_usage,
        {{"clusters|cluster", 'M', "NAME", "the cluster to check"},
         {"submit", 0, "", "also run a few tiny jobs, which rent nodes for some minutes, and write a report"},
         {"partition", 'p', "NAME", "where to run them"},
         {"nodes", 'N', "N", "for the first; by default two rented ones, if the partition has them"},
         {"environment", 0, "NAME|FILE|FOLDER|active", "what to run them in"},
         {"timeout", 0, "TIME", "how long to wait for each; 45m by default"},
         {"keep", 0, "", "leave their folders, and a job that still waits"}},
        words));
    if (!arguments) return 0;
    if (!arguments->operands.empty()) return fail(Fault::Usage, "it takes only options");
    TRY(duration_option(*arguments, "timeout"));
    const auto home = TRY(protocol::Home::from_environment(arguments->list("clusters")));
    Findings findings;
    findings.record("stint", protocol::version);
    examine_all(home, *arguments, findings);
    if (arguments->has("submit")) {
        const auto path = home.file("doctor-report.txt");
        TRY(os::write_file(path, findings.report()));
        remark(fmt("{} has these results with no names or secrets, for a bug report.", path));
    }
    return findings.all_well() ? 0 : 1;
}

} // namespace stint::manage
