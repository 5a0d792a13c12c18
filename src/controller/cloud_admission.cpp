#include "controller/cloud_admission.hpp"

#include "azure/workspace.hpp"
#include "controller/admission.hpp"
#include "controller/software.hpp"
#include "engines/remote/folders.hpp"
#include "engines/remote/mounts.hpp"
#include "offers/exports.hpp"
#include "offers/packing.hpp"
#include "os/files.hpp"
#include "projects/selection.hpp"

#include <algorithm>

namespace stint::controller {

namespace remote = engines::remote;

namespace {

// All the text by which a job might name a folder.
std::string mentions_of(const protocol::Submit& request) {
    const auto& spec = request.spec;
    auto text = fmt("{}\n{}\n{}\n{}\n{}\n{}", request.script, join(spec.arguments, "\n"), spec.streams.input,
                    spec.submit_dir, request.inheritance.site_prolog, request.inheritance.site_epilog);
    for (const auto& [name, value] : spec.attributes) text += '\n' + value;
    for (const auto& [name, value] : request.inheritance.environment) {
        if (value.contains('/') && !offers::is_of_this_machine(name, value, {})) text += '\n' + value;
    }
    return text;
}

Result<std::vector<Mount>> shares_for(const JobSpec& spec, const protocol::Submit& request, const Target& target) {
    const auto& site = target.engine->site();
    const bool is_workspace = traits_of(site.address.service).has_workspace;
    auto known = TRY(remote::known_mounts(os::read_file("/proc/self/mounts").value_or(""),
                                          is_workspace ? target.declared_mounts : "", site.datastores));
    return remote::mounts_for(spec, std::move(known), site.datastores, mentions_of(request));
}

Result<> check_pool_job(const JobSpec& spec, std::string_view script, const Pool& pool) {
    const auto& cloud = spec.cloud;
    if (cloud.mover == DataMover::Datastore)
        return fail(Fault::Input, "--datamover=datastore is not supported on a Batch pool", "use --datamover=sync");
    if (!pool.is_windows) return {};
    if (cloud.mover == DataMover::Nfs || cloud.mover == DataMover::Sync || !cloud.mounts.empty() ||
        !cloud.software.prefix.empty() || !offers::only_command(script) || !spec.arguments.empty() || spec.warning)
        return fail(Fault::Input,
                    fmt("{} runs Windows, where a job is one command line, with no arguments, --signal, --mount, "
                        "--environment, sync or NFS",
                        pool.id),
                    "use --wrap, and --datamover=simple to send the program");
    return {};
}

// Settles the data mover and the mounts. `pool` is absent on Azure ML.
Result<> tie_files(JobSpec& spec, const protocol::Submit& request, const Target& target, const ClusterConfig& settings,
                   const std::optional<Pool>& pool) {
    auto& cloud = spec.cloud;
    const bool is_windows = pool && pool->is_windows;
    auto requested = is_windows ? std::vector<Mount>{} : settings.mounts;
    std::ranges::move(std::exchange(cloud.mounts, {}), std::back_inserter(requested));
    if (cloud.mover == DataMover::Automatic) {
        if (!pool) cloud.mounts = TRY(shares_for(spec, request, target));
        if (cloud.mounts.empty()) cloud.mover = settings.data_mover;
        if (is_windows && cloud.mover != DataMover::Simple) cloud.mover = DataMover::None;
        if (pool && cloud.mover == DataMover::Datastore) cloud.mover = DataMover::Sync;
    }
    if (cloud.mover == DataMover::Datastore || cloud.mover == DataMover::Nfs)
        cloud.mounts = TRY(shares_for(spec, request, target));
    TRY(remote::add_requested(cloud.mounts, std::move(requested), spec.work_dir, target.engine->site().datastores));
    cloud.is_home_folder =
        cloud.mover == DataMover::Sync && projects::is_home_or_system_folder(spec.work_dir, target.home_folder);
    if (cloud.mover != DataMover::Simple) return {};
    cloud.listing = target.snapshot.listing;
    cloud.stayed = target.snapshot.stayed;
    return {};
}

// A datastore with no credential is otherwise mounted as the compute, which has no role on it.
JobIdentity identity_for(const CloudSpec& cloud, const std::vector<Datastore>& datastores) {
    const auto is_bound = [&](const Datastore& store) {
        return store.name == azure::blob_datastore || std::ranges::any_of(cloud.mounts, [&](const Mount& mount) {
                   return mount.source.starts_with(remote::asset_mark) || cut(mount.source, '/').head == store.name;
               });
    };
    return std::ranges::any_of(datastores, [&](const auto& store) { return !store.has_secret && is_bound(store); })
               ? JobIdentity::User
               : JobIdentity::Unnamed;
}

Result<> tie_binds(JobSpec& spec) {
    for (auto& bind : spec.cloud.binds) {
        bind.source = plain_path(os::absolute_path(bind.source, spec.work_dir));
        const auto status = os::status_of(bind.source);
        const bool is_sent =
            status && engines::remote::source_of(spec) && Mount{spec.copied_folder()}.holds(bind.source);
        const auto holds_it = [&](const Mount& mount) { return mount.holds(bind.source); };
        if (!is_sent && std::ranges::none_of(spec.cloud.mounts, holds_it))
            return fail(Fault::Input, fmt("--container-mounts: a node does not have {}", bind.source),
                        "name what is in the job's folder or on a share, or give it data with --mount");
        bind.is_folder = !status || S_ISDIR(status->st_mode);
    }
    return {};
}

// Where a job sees this machine's files, it has the shell's environment anyway.
void drop_active(CloudSpec& cloud) {
    if (cloud.environment == active_environment) cloud.environment.clear();
}

// Its nodes see the same files as this machine.
Result<> tie_to_slurm(JobSpec& spec) {
    auto& cloud = spec.cloud;
    drop_active(cloud);
    if (!cloud.image.empty() || !cloud.environment.empty() || !cloud.binds.empty())
        return fail(Fault::Input,
                    fmt("--{} is not supported on a Slurm cluster: start the container in the job's own command",
                        cloud.environment.empty() ? "container" : "environment"));
    if (!cloud.mounts.empty())
        return fail(Fault::Input,
                    "--mount is not supported on a Slurm cluster, whose nodes see this machine's folders");
    cloud.mounts = {{.path = "/"}};
    return {};
}

} // namespace

std::optional<Partition> partition_for(const JobSpec& spec, const Target& target, const ClusterConfig& settings) {
    const auto partitions = partitions_of(target.engine->site(), settings);
    const auto found = resolve_partition(spec.partition, settings, partitions);
    return found ? std::optional(**found) : std::nullopt;
}

Result<> keep_local(JobSpec& spec) {
    drop_active(spec.cloud);
    if (!spec.cloud.image.empty() || !spec.cloud.binds.empty())
        return fail(Fault::Input,
                    "--container is not supported: on this machine, start the container in the job's own command");
    if (!spec.cloud.environment.empty())
        return fail(
            Fault::Input,
            "--environment is not supported: it names an Azure ML environment, and this job is for this machine");
    if (!spec.cloud.mounts.empty())
        return fail(Fault::Input, "--mount is not supported: it names data on Azure, and this job is for this machine");
    spec.cloud = {.experiment = spec.cloud.experiment}; // its files are where it is, whatever the data mover
    return {};
}

Result<> tie_to_cloud(JobSpec& spec, const protocol::Submit& request, const Target& target,
                      const ClusterConfig& settings) {
    auto& cloud = spec.cloud;
    // One that is not known is refused later.
    const auto partition = partition_for(spec, target, settings);
    cloud.service = partition ? partition->service : target.engine->site().address.service;
    const auto& backend = traits_of(cloud.service);
    if (!spec.is_batch() && (backend.has_own_steps || (partition && partition->pool && partition->pool->is_windows)))
        return fail(Fault::System,
                    fmt("interactive jobs (srun and salloc outside a job) are not supported on {}",
                        backend.has_own_steps ? backend.place : "a Windows pool"),
                    "use sbatch, and 'sattach -f JOB' to follow it; or add -M local");
    if (!spec.is_batch()) spec.requeue = Requeue::Never;

    const auto& site = target.engine->site();
    cloud.workspace = site.workspace;
    cloud.identity = site.identity;
    spec.resources.visible_gpus.reset();
    if (!backend.is_rented) return tie_to_slurm(spec);
    TRY(tie_software(spec, target, settings));
    std::optional<Pool> pool;
    if (!backend.has_workspace) {
        pool = partition.value_or(Partition{}).pool.value_or(Pool{});
        TRY(check_pool_job(spec, request.script, *pool));
    }
    TRY(tie_files(spec, request, target, settings, pool));
    if (backend.has_workspace)
        cloud.job_identity = settings.job_identity.value_or(identity_for(cloud, site.datastores));
    return tie_binds(spec);
}

std::vector<protocol::Notice> rental_notices(const JobSpec& spec, const Target& target) {
    std::vector<protocol::Notice> notices;
    const auto& partitions = target.engine->site().partitions;
    const auto partition = std::ranges::find(partitions, spec.partition, &Partition::name);
    if (partition == partitions.end()) return notices;
    notices = software_notices(spec, *partition, target);
    if (!partition->machine.is_known())
        notices.push_back(
            {fmt("the size of {} is guessed from its name as {} CPUs, and its memory and price are not known; "
                 "a Reader role on the subscription gives them",
                 partition->machine.name, partition->machine.cpus),
             true});
    if (partition->pool && partition->nodes.size() < spec.resources.nodes)
        notices.push_back({fmt("the pool {} has {} nodes, so the job waits until it has {}", spec.partition,
                               partition->nodes.size(), spec.resources.nodes),
                           true});
    return notices;
}

Result<> check_agent(const Job& job, const Engines& engines) {
    const auto* const partition = engines.partition_of(job.spec);
    if (partition == nullptr || !partition->pool || !partition->pool->is_windows) return {};
    return fail(Fault::Refused, "A job on a Windows pool cannot be signalled or suspended");
}

} // namespace stint::controller
