#include "controller/cloud_admission.hpp"

#include "engines/azureml/mounts.hpp"
#include "engines/azureml/packing.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::controller {

namespace azureml = engines::azureml;

Result<> keep_local(JobSpec& spec) {
    if (!spec.cloud.image.empty())
        return fail(Fault::Input,
                    "--container is not supported: on this machine, start the container in the job's own command");
    if (!spec.cloud.environment.empty())
        return fail(
            Fault::Input,
            "--environment is not supported: it names an Azure ML environment, and this job is for this machine");
    spec.cloud = {}; // its files are where it is, whatever the data mover
    return {};
}

Result<> tie_to_cloud(JobSpec& spec, const Target& target, const ClusterConfig& settings) {
    if (!spec.is_batch()) {
        return fail(Fault::System, "interactive jobs (srun and salloc outside a job) are not supported on Azure ML",
                    "use sbatch, and 'sattach -f JOB' to follow it; or add -M local");
    }
    auto& cloud = spec.cloud;
    if (!cloud.image.empty() && !cloud.environment.empty())
        return fail(Fault::Input, "--container and --environment are mutually exclusive");
    const auto& site = target.engine->site();
    cloud.workspace = site.workspace;
    cloud.identity = site.identity;
    cloud.snapshot = target.snapshot;
    if (cloud.image.empty() && cloud.environment.empty()) cloud.environment = settings.environment;
    auto known = TRY(azureml::known_mounts(os::read_file("/proc/self/mounts").value_or(""), target.declared_mounts,
                                           site.datastores));
    cloud.mounts = TRY(azureml::mounts_for(spec, std::move(known), site.datastores));
    spec.resources.visible_gpus.reset();
    return {};
}

Result<> quote(const Job& job, const Partition& partition, const ClusterConfig& settings,
               protocol::Accepted& accepted) {
    // Tasks that each wait for a counterpart are sent one by one.
    auto priced = job;
    if (std::ranges::any_of(job.spec.dependencies.terms, &Dependency::pairs_tasks)) {
        priced.spec.resources.exclusive = true;
        priced.array.reset();
    }
    const auto packing = azureml::pack(priced, partition.machine);
    const auto cost = azureml::most_cost(job, packing);
    accepted.rent = {partition.machine, packing.trials * job.spec.resources.nodes, packing.trial_limit, cost};
    if (!settings.max_cost || (cost && *cost <= *settings.max_cost)) return {};
    const auto why = cost                  ? fmt("it could cost {}", cost->text())
                     : packing.trial_limit ? fmt("the price of {} is not known", partition.machine.name)
                                           : std::string("it has no time limit");
    return fail(Fault::Refused,
                fmt("the cluster's ceiling is {} for a submission, and {}", settings.max_cost->text(), why),
                "ask for less time or fewer nodes, or change max_cost in the config");
}

} // namespace stint::controller
