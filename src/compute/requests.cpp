#include "compute/requests.hpp"

#include "azure/json.hpp"
#include "compute/durations.hpp"
#include "compute/schedule_json.hpp"

namespace stint::compute {
namespace {

Json scale_settings(const Scale& scale) {
    Json settings{{"minNodeCount", scale.least}, {"maxNodeCount", scale.most}};
    if (scale.idle) settings["nodeIdleTimeBeforeScaleDown"] = iso_duration(*scale.idle);
    return settings;
}

} // namespace

Result<> check_new_name(std::string_view name) {
    const auto lower = lowercase(name);
    if (lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos && !lower.empty() &&
        lower[0] >= 'a' && !lower.ends_with('-'))
        return {};
    return fail(Fault::Input, fmt("'{}' cannot name a compute: begin with a letter, go on with letters, digits and "
                                  "hyphens, and end with no hyphen",
                                  name));
}

Result<std::string> subnet_id(std::string_view given, const WorkspaceAddress& workspace) {
    const auto parts = split_list(trim(given), "/");
    if (parts.size() == 10 && same_ignoring_case(parts[8], "subnets")) return '/' + join(parts, "/");
    if (parts.size() != 2) return fail(Fault::Input, fmt("the subnet '{}' is neither an id nor VNET/SUBNET", given));
    return fmt("/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Network/virtualNetworks/{}/subnets/{}",
               workspace.subscription, workspace.resource_group, parts[0], parts[1]);
}

Json creation_body(const Compute& wanted) {
    const bool is_cluster = wanted.kind == Kind::Cluster;
    Json details{{"vmSize", wanted.size}};
    if (!wanted.subnet.empty()) details["subnet"] = {{"id", wanted.subnet}};
    if (is_cluster) {
        details.update({{"osType", "Linux"},
                        {"remoteLoginPortPublicAccess", "Disabled"},
                        {"vmPriority", wanted.is_spot ? "LowPriority" : "Dedicated"},
                        {"scaleSettings", scale_settings(wanted.scale)}});
    }
    if (!wanted.plan.schedules.empty()) details["schedules"] = schedules_json(wanted.plan);
    if (wanted.plan.idle) details["idleTimeBeforeShutdown"] = iso_duration(*wanted.plan.idle);
    if (!wanted.ssh_key.empty())
        details["sshSettings"] = {{"sshPublicAccess", "Enabled"}, {"adminPublicKey", wanted.ssh_key}};
    Json body{
        {"location", wanted.location},
        {"properties", {{"computeType", is_cluster ? "AmlCompute" : "ComputeInstance"}, {"properties", details}}}};
    // To pull the images that the workspace builds. An instance with one would no longer stop when idle, unless that
    // identity had a role on the workspace.
    if (is_cluster) body["identity"] = {{"type", "SystemAssigned"}};
    return body;
}

Json scale_body(const Scale& scale) {
    return {{"properties", {{"properties", {{"scaleSettings", scale_settings(scale)}}}}}};
}

Result<> check_size(const Compute& wanted, const Json& sizes) {
    const auto& offered = azure::list_at(sizes, "value");
    Words alike;
    for (const auto& size : offered) {
        const auto name = azure::text_at(size, "name");
        if (same_ignoring_case(name, wanted.size)) return {};
        if (lowercase(name).contains(lowercase(wanted.size)) && alike.size() < 3) alike.push_back(name);
    }
    if (offered.empty()) return {};
    return fail(Fault::Input, fmt("{} has no VM size '{}'{}", wanted.location, wanted.size,
                                  alike.empty() ? "" : fmt("; did you mean {}?", join(alike, " or "))));
}

} // namespace stint::compute
