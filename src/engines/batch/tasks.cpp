#include "engines/batch/tasks.hpp"

#include "core/fingerprint.hpp"
#include "offers/packing.hpp"

namespace stint::engines::batch {
namespace {

using azure::Json;
using protocol::Link;

// What a task leaves on its node is in the container by the time it ends.
constexpr std::string_view retention = "PT10M";
constexpr std::uint32_t first_port = 20'000;
constexpr std::uint32_t ports = 9'000;

Json resource_files(const Link& link, const std::vector<Resource>& resources) {
    auto files = Json::array();
    for (const auto& [blob, path] : resources) {
        files.push_back(blob.ends_with('/') ? Json{{"storageContainerUrl", link.to_all()}, {"blobPrefix", blob}}
                                            : Json{{"httpUrl", link.to(blob)}});
        files.back()["filePath"] = path;
    }
    return files;
}

Json output_files(const Link& link, std::string_view pattern, const std::string& path, std::string_view condition) {
    return {{"filePattern", pattern},
            {"destination", {{"container", {{"containerUrl", link.to_all()}, {"path", path}}}}},
            {"uploadOptions", {{"uploadCondition", condition}}}};
}

Json task_of(std::uint32_t worker, const protocol::Packing& packing, std::optional<Seconds> limit) {
    Json task{{"id", std::to_string(worker)},
              {"requiredSlots", packing.pool_slots},
              {"constraints", {{"maxTaskRetryCount", 0}, {"retentionTime", retention}}}};
    if (limit) task["constraints"]["maxWallClockTime"] = fmt("PT{}S", limit->count());
    return task;
}

Json settings_of(const Environment& variables) {
    auto settings = Json::array();
    for (const auto& [name, value] : variables) settings.push_back({{"name", name}, {"value", value}});
    return settings;
}

} // namespace

std::string starter_script(const protocol::AllocationRecord& allocation, const std::string& programs) {
    // Batch runs the coordination command on every node, and starts the task on the first once all have returned.
    return fmt(R"(here=$(cd "${{0%/*}}" && pwd) && cd "$AZ_BATCH_TASK_WORKING_DIR" || exit
programs=$here/{}
if ! "$programs/stint" --version; then
    echo "stint needs x86-64 Linux with glibc 2.28 or later, which this node or image lacks" >&2
    exit 126
fi
[ -z "$AZ_BATCH_MASTER_NODE" ] || export MASTER_ADDR="${{AZ_BATCH_MASTER_NODE%:*}}" MASTER_PORT={}
what=$1 worker=${{2:-$1}}

set -- "$programs/stint-node" "manifest=$here/manifest" "certificates=$here/certificates.pem" "state=$PWD/.stint/state" "worker=$worker"
case $what:$AZ_BATCH_IS_CURRENT_NODE_MASTER in
    join:true) ;;
    join:*) nohup "$@" rank=any </dev/null >stint.log 2>&1 & ;;
    *) exec "$@" rank=0  "run=$AZ_BATCH_JOB_ID/$AZ_BATCH_TASK_ID" ;;
esac
)",
               programs.substr(0, programs.size() - 1), first_port + (fingerprint(allocation.name) % ports));
}

Json agent_task(const protocol::AllocationRecord& allocation, std::uint32_t worker, const Places& places,
                const std::vector<Resource>& resources) {
    const auto& spec = allocation.job.spec;
    auto task = task_of(worker, allocation.packing, allocation.time_limit);
    if (spec.resources.nodes > 1) {
        static constexpr std::string_view start =
            R"(/bin/sh -c 'exec /bin/sh "$AZ_BATCH_TASK_SHARED_DIR/.stint/start" {}')";
        task["commandLine"] = fmt(start, worker);
        task["multiInstanceSettings"] = {{"numberOfInstances", spec.resources.nodes},
                                         {"coordinationCommandLine", fmt(start, fmt("join {}", worker))},
                                         {"commonResourceFiles", resource_files(places.link, resources)}};
    } else {
        task["commandLine"] = fmt("/bin/sh .stint/start {}", worker);
        task["resourceFiles"] = resource_files(places.link, resources);
    }
    // Why the agent could not start, if it could not. With the reports it is cleared away, however late it comes.
    task["outputFiles"] = Json::array(
        {output_files(places.link, "../stderr.txt", fmt("{}log-{}", places.reports, worker), "taskfailure")});
    if (!spec.cloud.image.empty())
        task["containerSettings"] = {{"imageName", spec.cloud.image},
                                     {"containerRunOptions", fmt("--rm --entrypoint= --shm-size={}m",
                                                                 allocation.packing.machine.shared_memory().count)}};
    // Only root can make a folder appear at the submitter's path.
    if (!spec.cloud.mounts.empty() || spec.cloud.mover == DataMover::Sync || !spec.cloud.software.prefix.empty() ||
        !spec.cloud.binds.empty())
        task["userIdentity"] = {{"autoUser", {{"scope", "pool"}, {"elevationLevel", "admin"}}}};
    return task;
}

std::string kept_files(const std::string& folder, std::uint32_t worker) { return fmt("{}kept/{}/", folder, worker); }

Json plain_task(const protocol::Offer& offer, std::uint32_t worker, const Places& places,
                const std::vector<Resource>& resources) {
    const auto& job = offer.job;
    const auto index = protocol::tasks_of_share(job, offer.packing, worker).front();
    auto task = task_of(worker, offer.packing, job.spec.time_limit);
    task["commandLine"] = fmt(R"(cmd /s /c "{}")", offers::only_command(offer.script).value_or(""));
    if (!resources.empty()) task["resourceFiles"] = resource_files(places.link, resources);
    const auto kept = kept_files(places.folder, worker);
    task["outputFiles"] =
        Json::array({output_files(places.link, "../std*.txt", kept.substr(0, kept.size() - 1), "taskcompletion"),
                     output_files(places.link, "outputs/**/*", kept + "outputs", "taskcompletion")});
    auto variables = offer.inheritance.environment;
    std::erase_if(variables, [](const auto& variable) { return variable.first.contains('%'); }); // a shell's functions
    variables["STINT_JOB_ID"] = to_string(job.folded.empty() ? job.id : job.handover.id_of(index));
    if (job.array) variables["STINT_TASK_ID"] = std::to_string(index);
    task["environmentSettings"] = settings_of(variables);
    if (!job.spec.cloud.image.empty()) task["containerSettings"] = {{"imageName", job.spec.cloud.image}};
    return task;
}

} // namespace stint::engines::batch
