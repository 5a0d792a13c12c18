// Turns an allocation into an Azure ML job.
#include "engines/azureml/backend.hpp"

#include "azure/computes.hpp"
#include "azure/json.hpp"
#include "engines/remote/links.hpp"
#include "engines/remote/mounts.hpp"
#include "offers/packing.hpp"

#include <numeric>

namespace stint::engines::azureml {
namespace {

using azure::Json;

// A curated one, so a new workspace has it and need build nothing. It has bash, Python and Open MPI.
constexpr std::string_view default_environment = "azureml://registries/azureml/environments/sklearn-1.5/labels/latest";
constexpr std::size_t title_bytes = 200;

// The same for every job: nothing of the user's is in it. An upload loses the executable bit, and an image that
// does not run as root may be unable to write where it starts.
constexpr std::string_view fetch_agent =
    R"({ [ -w . ] || cd $(mktemp -d); } && s=$(mktemp -d "$PWD/.stint.XXXXXX") && cp "${{inputs.agent}}"/* "$s" && chmod +x "$s"/stint* && )"
    R"(if ! "$s/stint" --version; then echo "stint needs x86-64 Linux with glibc 2.28 or later, which this environment )"
    R"(lacks"; exit 126; fi && exec "$s/stint-node")";

std::string datastore_uri(std::string_view source) {
    const auto [store, path] = cut(source, '/');
    return fmt("azureml://datastores/{}/paths/{}", store, path.value_or(""));
}

std::string blob_uri(std::string_view path) { return datastore_uri(fmt("{}/{}", azure::blob_datastore, path)); }

// The job's inputs and outputs, and the command that names them.
struct Bindings {
    Json inputs = Json::object();
    Json outputs = Json::object();
    std::string command{fetch_agent};
    bool needs_identity = false;

    void read(const std::string& name, std::string_view type, std::string_view mode, const std::string& uri) {
        inputs[name] = {{"jobInputType", type}, {"mode", mode}, {"uri", uri}};
        command += fmt(R"( "{}=${{{{inputs.{}}}}}")", name, name);
    }
    void write(const std::string& name, const std::string& uri) {
        outputs[name] = {{"jobOutputType", "uri_folder"}, {"mode", "ReadWriteMount"}, {"uri", uri}};
        command += fmt(R"( "{}=${{{{outputs.{}}}}}")", name, name);
    }
};

Result<> bind_mounts(Bindings& bound, const std::vector<Mount>& mounts, azure::Workspace& workspace) {
    for (std::size_t at = 0; const auto& mount : mounts) {
        const auto name = fmt("share{}", at++);
        if (mount.is_nfs) continue;
        if (mount.source.starts_with(remote::asset_mark)) {
            const auto asset =
                TRY(workspace.data_asset(std::string_view(mount.source).substr(remote::asset_mark.size())));
            bound.read(name, asset.type, "ReadOnlyMount", asset.id);
            bound.needs_identity = bound.needs_identity || asset.uri.starts_with("https://");
            continue;
        }
        const bool is_url = mount.source.starts_with("https://"); // so no datastore's credential applies
        const auto uri = is_url ? mount.source : datastore_uri(mount.source);
        bound.needs_identity = bound.needs_identity || is_url;
        if (mount.is_read_only) bound.read(name, "uri_folder", "ReadOnlyMount", uri);
        else bound.write(name, uri);
    }
    return {};
}

Json job_body(const protocol::AllocationRecord& allocation, const Bindings& bound, const std::string& compute,
              const std::string& environment) {
    const auto& [job, packing] = std::tie(allocation.job, allocation.packing);
    const auto nodes = job.spec.resources.nodes;
    Json work{{"command", bound.command}, {"environmentId", environment}, {"resources", {{"instanceCount", nodes}}}};
    // The default is 2 GB, whatever the node.
    work["resources"]["shmSize"] = fmt("{}m", packing.machine.shared_memory().count);
    // Or a mount would never show what others write. Data that is only read is quicker with the cache.
    if (!bound.outputs.empty())
        work["environmentVariables"] = {{"DATASET_MOUNT_ATTRIBUTE_CACHE_TTL", "0"},
                                        {"DATASET_FUSE_CACHE_TIMEOUT", "0"}};
    // This starts the command once on every node, and unlike Mpi it needs nothing of the image.
    if (nodes > 1) work["distribution"] = {{"distributionType", "PyTorch"}, {"processCountPerInstance", 1}};
    Json properties{{"jobType", "Command"},
                    {"displayName", job.spec.name.empty() ? allocation.name : job.spec.name.substr(0, title_bytes)},
                    {"experimentName", job.spec.cloud.filed_under()},
                    {"computeId", compute},
                    {"tags", {{"stint.job", to_string(job.array_id)}}},
                    {"inputs", bound.inputs},
                    {"outputs", bound.outputs}};
    if (const auto identity = job.spec.cloud.job_identity; bound.needs_identity || identity != JobIdentity::Unnamed)
        properties["identity"] = {{"identityType", identity == JobIdentity::Managed ? "Managed" : "UserIdentity"}};
    Json limits{{"jobLimitsType", job.folded.empty() ? "Command" : "Sweep"}};
    if (const auto limit = allocation.time_limit)
        limits[job.folded.empty() ? "timeout" : "trialTimeout"] = fmt("PT{}S", limit->count());
    if (job.folded.empty()) {
        properties.update(work);
    } else {
        std::vector<std::uint32_t> trials(packing.shares);
        std::ranges::iota(trials, 0U);
        limits.update({{"maxTotalTrials", packing.shares}, {"maxConcurrentTrials", packing.shares_at_once}});
        properties.update({{"jobType", "Sweep"},
                           {"trial", work},
                           {"samplingAlgorithm", {{"samplingAlgorithmType", "Grid"}}},
                           {"searchSpace", {{"trial", Json::array({"choice", Json::array({trials})})}}},
                           {"objective", {{"goal", "Maximize"}, {"primaryMetric", "none"}}}}); // required, and unused
    }
    if (limits.size() > 1) properties["limits"] = limits;
    return {{"properties", properties}};
}

// Azure would keep the job waiting for ever. It need not be up before the job is sent, so this machine may go off.
Result<> wake_instance(azure::Workspace& workspace, const std::string& name) {
    const azure::Computes computes(workspace);
    const auto record = computes.get(name);
    // An identity that may only submit jobs is left to do so.
    if (!record) return record.error().fault == Fault::Unreachable ? std::unexpected(record.error()) : Result<>();
    const auto state = azure::text_at(*record, "properties.properties.state");
    if (azure::is_among(state, "Stopping"))
        return fail(Fault::Busy, fmt("{} is stopping, and is started again once it has stopped", name));
    if (!azure::is_among(state, "Stopped")) return {};
    const auto started = computes.power(name, azure::PowerAction::Start);
    if (started) return {};
    return fail(started.error().fault, fmt("{} is stopped, and cannot be started: {}", name, started.error().what));
}

} // namespace

Result<> WorkspaceBackend::add_links(const protocol::AllocationRecord& allocation, protocol::Manifest& manifest) {
    manifest.link = TRY(remote::sign_link(*TRY(workspace_->storage()), allocation, true));
    return {};
}

Result<> WorkspaceBackend::try_renting(const protocol::AllocationRecord& allocation, bool to_instance) {
    auto& workspace = *workspace_;
    const auto& [spec, name] = std::tie(allocation.job.spec, allocation.name);
    const auto environment =
        TRY(!spec.cloud.image.empty()
                ? workspace.environment_of_image(spec.cloud.image)
                : workspace.environment_id(spec.cloud.environment.empty() ? std::string(default_environment)
                                                                          : spec.cloud.environment));
    Bindings bound;
    bound.read("agent", "uri_folder", "Download", blob_uri(TRY(uploads().programs())));
    // It has the link, which must not be in the job's record for every reader to see.
    bound.read("manifest", "uri_file", "Download", blob_uri(mail().manifest(name)));
    if (const auto blob = TRY(uploads().certificates(workspace.session().http.certificates())); !blob.empty())
        bound.read("certificates", "uri_file", "Download", blob_uri(blob));
    TRY(bind_mounts(bound, spec.cloud.mounts, workspace));
    if (!allocation.job.folded.empty()) bound.command += " worker=${{search_space.trial}}";
    TRY(put_manifest(allocation));
    if (to_instance) TRY(wake_instance(workspace, spec.partition));
    return workspace.put_job(name, job_body(allocation, bound, workspace.compute_id(spec.partition), environment));
}

Result<std::string> WorkspaceBackend::rent(const protocol::AllocationRecord& allocation, remote::Renting how) {
    const auto is_there = [&] {
        return workspace_->run(allocation.name).transform([](const ServiceJob& run) {
            return run.phase != Phase::Missing;
        });
    };
    if (how.is_repeat && TRY(is_there())) return "";
    const auto sent = try_renting(allocation, how.to_instance);
    if (!sent && remote::is_passing(sent.error())) return std::unexpected(sent.error());
    if (sent || TRY(is_there())) return ""; // what was refused was a repeat
    return fail(Fault::Refused, sent.error().what);
}

} // namespace stint::engines::azureml
