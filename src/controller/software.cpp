#include "controller/software.hpp"

#include "azure/sizes.hpp"
#include "software/active.hpp"
#include "software/definition.hpp"

namespace stint::controller {
namespace {

Result<PreparedSoftware> prepare_software(const JobSpec& spec, engines::remote::Connection* connection,
                                          Transfer& transfer) {
    const auto& cloud = spec.cloud;
    if (!cloud.software.prefix.empty()) {
        auto& store = *TRY(connection->backend(cloud.service)->files());
        return PreparedSoftware{.active = TRY(software::upload(store, cloud.software, transfer.progress))};
    }
    auto definition = TRY(software::read_definition(cloud.named_environment, spec.submit_dir));
    if (connection == nullptr) return PreparedSoftware{};
    return PreparedSoftware{.environment =
                                TRY(software::register_definition(*connection->workspace(), definition)).text(),
                            .stayed = std::move(definition.stayed)};
}

} // namespace

Result<bool> await_software(std::shared_ptr<Transfer>& transfer, const JobSpec& spec, bool is_dry_run, Engines& engines,
                            Target& target, Notices& notices) {
    if (!transfer) {
        const bool is_defined = software::is_definition(spec.cloud.environment, spec.submit_dir);
        if (!is_defined && (is_dry_run || spec.cloud.software.prefix.empty())) return true;
        const auto connection = is_dry_run ? nullptr : target.engine->connection();
        if (!is_dry_run && !connection)
            return fail(Fault::System, "Azure cannot be reached, so the job's environment cannot be sent");
        transfer = std::make_shared<Transfer>();
        engines.threads().run(
            [spec, connection, transfer] { return prepare_software(spec, connection.get(), *transfer); },
            [transfer](Result<PreparedSoftware> prepared) { transfer->software = std::move(prepared); });
    }
    const auto& result = transfer->software;
    if (!result || *result) show_progress(*transfer, "uploading the environment's", result.has_value(), notices);
    if (!result) return false;
    if (!*result) return fail(Fault::System, result->error().what, result->error().advice);
    target.software = **result;
    for (const auto& line : target.software.stayed) notices.push_back({line, true});
    return true;
}

Result<> tie_software(JobSpec& spec, const Target& target, const ClusterConfig& settings) {
    auto& cloud = spec.cloud;
    const bool has_environments = traits_of(cloud.service).has_workspace;
    if (cloud.environment.empty() &&
        (settings.environment == active_environment || (has_environments && cloud.image.empty())))
        cloud.environment = settings.environment;
    cloud.named_environment = cloud.environment;
    if (cloud.environment == active_environment) {
        cloud.environment.clear();
        cloud.software = target.software.active.prefix.empty() ? TRY(software::find_active(target.activation))
                                                               : target.software.active;
    } else if (!cloud.environment.empty() && !has_environments) {
        return fail(Fault::Input, "on a Batch pool --environment can only be 'active'", "use that, or --container");
    } else if (!cloud.environment.empty() && !cloud.image.empty()) {
        return fail(Fault::Input, "--container and --environment are mutually exclusive");
    } else if (!target.software.environment.empty()) {
        cloud.environment = target.software.environment;
    }
    return {};
}

Notices software_notices(const JobSpec& spec, const Partition& partition, const Target& target) {
    const auto& cloud = spec.cloud;
    const auto& named = cloud.named_environment;
    Notices notices;
    const bool has_default_image = cloud.image.empty() && cloud.environment.empty();
    const bool has_activated = target.activation.contains("VIRTUAL_ENV") ||
                               lookup(target.activation, "CONDA_DEFAULT_ENV").value_or("base") != "base";
    if (has_default_image && named.empty() && has_activated && !partition.pool.value_or(Pool{}).is_windows)
        notices.push_back({"the job will not have this shell's environment; --environment active sends it", true});
    if (!spec.backend().has_workspace) return notices;
    // A list of packages is installed on the same base as the default has.
    if (spec.resources.nodes > 1 && azure::has_infiniband(partition.machine.name) &&
        (has_default_image || software::is_list(named)))
        notices.push_back(
            {fmt("this image cannot use the InfiniBand of {}, so MPI falls back to TCP; --environment {} can",
                 partition.machine.name, software::infiniband_environment),
             true});
    if (partition.lacks_identity && !target.software.environment.empty())
        notices.push_back({fmt("{} has no identity, so it may be unable to pull the image that Azure builds; "
                               "'stint compute create' makes a cluster that has one",
                               partition.name)});
    return notices;
}

} // namespace stint::controller
