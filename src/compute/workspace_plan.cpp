#include "compute/workspace_plan.hpp"

#include "azure/computes.hpp"

namespace stint::compute {
namespace {

constexpr std::string_view maker_tag = "made-by";

Result<> check_resource_name(std::string_view kind, const std::string& name, std::size_t fewest, std::size_t most,
                             std::string_view marks) {
    const auto is_allowed = [&](unsigned char letter) {
        return std::isalnum(letter) != 0 || marks.contains(static_cast<char>(letter));
    };
    if (name.size() >= fewest && name.size() <= most && std::ranges::all_of(name, is_allowed) &&
        !marks.contains(name[0]) && !name.ends_with('.'))
        return {};
    return fail(Fault::Input, fmt("'{}' cannot name a {}: it takes {} to {} letters, digits and any of {}", name, kind,
                                  fewest, most, marks));
}

PlannedResource role_on(const std::string& scope, std::string title, std::string_view role, const WorkspaceWish& wish) {
    const auto hash = azure::sha256(fmt("{} {} {}", lowercase(scope), role, wish.owner.object_id));
    const auto definition =
        fmt("/subscriptions/{}/providers/Microsoft.Authorization/roleDefinitions/{}", wish.address.subscription, role);
    return {"role for you",
            std::move(title),
            fmt("{}/providers/Microsoft.Authorization/roleAssignments/{}-{}-{}-{}-{}", scope, hash.substr(0, 8),
                hash.substr(8, 4), hash.substr(12, 4), hash.substr(16, 4), hash.substr(20, 12)),
            "2022-04-01",
            {{"properties", {{"roleDefinitionId", definition}, {"principalId", wish.owner.object_id}}}},
            true};
}

} // namespace

std::string PlannedResource::provider() const {
    const auto parts = split_list(id, "/");
    return may_be_anyones ? "" : parts.at(5);
}

Result<> PlannedResource::check_held(const azure::Json& held) const {
    if (may_be_anyones) return {};
    if (azure::text_at(held, fmt("tags.{}", maker_tag)) != "stint")
        return fail(Fault::System, fmt("there is a {} {} already, which stint did not make", kind, name),
                    "use it with 'stint cluster add', or choose another name");
    if (const auto location = azure::text_at(held, "location"); location != azure::text_at(body, "location"))
        return fail(Fault::System, fmt("the {} {} is in {} already", kind, name, location),
                    "give that --location, or choose another name");
    const auto has_keys = [](const azure::Json& record) {
        return azure::at(record, "properties.allowSharedKeyAccess") != false;
    };
    if (has_keys(held) == has_keys(body)) return {};
    return fail(Fault::System,
                fmt("the {} {} {}", kind, name, has_keys(held) ? "has keys" : "has no keys, perhaps by a policy"),
                has_keys(held) ? "leave out --no-storage-keys, or choose another name" : "give --no-storage-keys");
}

Result<std::vector<PlannedResource>> plan_workspace(const WorkspaceWish& wish) {
    using azure::Json;
    const auto& address = wish.address;
    TRY(check_resource_name("workspace", address.workspace, 3, 33, "-_"));
    TRY(check_resource_name("resource group", address.resource_group, 1, 90, "-_.()"));
    const auto group =
        fmt("/subscriptions/{}/resourceGroups/{}", azure::url_encoded(address.subscription), address.resource_group);
    // Those of a storage account and a key vault are the same for all of Azure.
    const auto unique = "stint" + azure::sha256(lowercase(group + '/' + address.workspace)).substr(0, 19);
    const Json common{{"location", wish.location}, {"tags", {{maker_tag, "stint"}}}};
    std::vector<PlannedResource> plan{{"resource group", address.resource_group, group, "2022-04-01", common, true}};
    const auto add = [&](std::string kind, std::string_view type, const std::string& name, std::string_view version,
                         Json body) {
        body.update(common);
        plan.push_back({std::move(kind), name, fmt("{}/providers/{}/{}", group, type, name), version, std::move(body)});
        return plan.back().id;
    };
    const auto storage = add("storage account", "Microsoft.Storage/storageAccounts", unique, "2023-04-01",
                             {{"kind", "StorageV2"},
                              {"sku", {{"name", "Standard_LRS"}}},
                              {"properties",
                               {{"supportsHttpsTrafficOnly", true},
                                {"minimumTlsVersion", "TLS1_2"},
                                {"allowBlobPublicAccess", false},
                                {"allowSharedKeyAccess", wish.has_storage_keys}}}});
    // Early, since a role takes minutes to have effect.
    if (!wish.has_storage_keys) {
        plan.push_back(role_on(storage, "Storage Blob Data Contributor", "ba92f5b4-2d11-453d-a403-e96b0029c9fe", wish));
        plan.push_back(
            role_on(storage, "Storage File Data Privileged Contributor", "69566ab7-960f-475b-8e7c-b3118f30c6bd", wish));
    }
    const auto vault = add("key vault", "Microsoft.KeyVault/vaults", unique, "2023-07-01",
                           {{"properties",
                             {{"tenantId", wish.owner.tenant},
                              {"sku", {{"name", "standard"}, {"family", "A"}}},
                              {"accessPolicies", Json::array()},
                              {"enableRbacAuthorization", true}}}});
    const auto logs = add("log workspace", "Microsoft.OperationalInsights/workspaces", unique, "2020-08-01",
                          {{"properties", Json::object()}});
    const auto insights =
        add("Application Insights", "Microsoft.Insights/components", unique, "2020-02-02",
            {{"kind", "web"}, {"properties", {{"Application_Type", "web"}, {"WorkspaceResourceId", logs}}}});
    add("workspace", "Microsoft.MachineLearningServices/workspaces", address.workspace, azure::compute_api_version,
        {{"kind", "Default"},
         {"identity", {{"type", "SystemAssigned"}}},
         {"properties",
          {{"friendlyName", address.workspace},
           {"storageAccount", storage},
           {"keyVault", vault},
           {"applicationInsights", insights},
           {"systemDatastoresAuthMode", wish.has_storage_keys ? "AccessKey" : "Identity"}}}});
    return plan;
}

} // namespace stint::compute
