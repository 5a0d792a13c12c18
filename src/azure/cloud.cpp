#include "azure/cloud.hpp"

#include "azure/json.hpp"

#include <algorithm>

namespace stint::azure {
namespace {

struct KnownCloud {
    std::string_view name;
    std::string_view login;
    std::string_view arm;
    std::string_view ml_domain;
    std::string_view batch_resource;
    std::string_view batch_domain;
    std::string_view storage_domain;
    std::string_view ml_resource;
};

constexpr auto known_clouds = std::to_array<KnownCloud>({
    {"AzureCloud", "login.microsoftonline.com", "management.azure.com", "azureml.ms", "batch.core.windows.net",
     "batch.azure.com", "core.windows.net", "ml.azure.com"},
    {"AzureUSGovernment", "login.microsoftonline.us", "management.usgovcloudapi.net", "ml.azure.us",
     "batch.core.usgovcloudapi.net", "batch.usgovcloudapi.net", "core.usgovcloudapi.net", "ml.azure.us"},
    {"AzureChinaCloud", "login.chinacloudapi.cn", "management.chinacloudapi.cn", "ml.azure.cn",
     "batch.chinacloudapi.cn", "batch.chinacloudapi.cn", "core.chinacloudapi.cn", "ml.azure.cn"},
});

const KnownCloud* find_known(std::string_view name) {
    const auto* const found = std::ranges::find_if(
        known_clouds, [&](const KnownCloud& cloud) { return name.empty() || same_ignoring_case(name, cloud.name); });
    return found == known_clouds.end() ? nullptr : found;
}

Result<Cloud> look_up(const std::string& name, const Environment& variables, const Http& http) {
    const auto url = lookup(variables, "ARM_CLOUD_METADATA_URL");
    if (!url) {
        return fail(
            Fault::Refused, fmt("there is no cloud '{}'", name),
            "there are AzureCloud, AzureUSGovernment and AzureChinaCloud; another needs ARM_CLOUD_METADATA_URL");
    }
    const auto answer = parse_json(TRY(http.send({.url = *url})));
    for (const auto& cloud : answer.is_array() ? answer : Json::array({answer})) {
        if (!same_ignoring_case(text_at(cloud, "name"), name)) continue;
        const auto arm = origin_of(text_at(cloud, "resourceManager"));
        const auto portal = host_of(text_at(cloud, "portal"));
        const auto domain = cut(portal, '.').tail.value_or("invalid");
        return Cloud{origin_of(text_at(cloud, "authentication.loginEndpoint")),
                     arm,
                     arm + "/.default",
                     fmt("ml.{}", domain),
                     text_at(cloud, "batch") + "/.default",
                     "",
                     text_at(cloud, "suffixes.storage"),
                     fmt("https://ml.{}/.default", domain)};
    }
    return fail(Fault::Refused, fmt("{} does not describe the cloud '{}'", host_of(*url), name));
}

bool is_within(const std::string& url, const std::string& arm, const std::string& domain) {
    const auto host = host_of(url);
    // libcurl and the SDK must not be able to disagree on where the name ends.
    const bool is_plain = host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
    return is_plain && url.starts_with("https://") && !url.contains('@') &&
           (host == host_of(arm) || host.ends_with('.' + domain));
}

} // namespace

bool Cloud::trusts(const std::string& url) const { return is_within(url, arm, ml_domain); }

// A cloud's metadata does not give the domain, so there it must only be one of Batch's form.
bool Cloud::trusts_for_batch(const std::string& url) const {
    const auto host = host_of(url);
    const auto label = host.find(".batch.");
    return is_within(url, arm,
                     batch_domain.empty() && label != std::string::npos ? host.substr(label + 1) : batch_domain);
}

std::optional<std::string> known_cloud(std::string_view name) {
    const auto* const known = find_known(name);
    return known == nullptr ? std::nullopt : std::optional<std::string>(known->name);
}

Result<Cloud> find_cloud(const std::string& name, const Environment& variables, const Http& http) {
    const auto* const known = find_known(name);
    auto cloud = known == nullptr ? TRY(look_up(name, variables, http))
                                  : Cloud{fmt("https://{}", known->login),
                                          fmt("https://{}", known->arm),
                                          fmt("https://{}/.default", known->arm),
                                          std::string(known->ml_domain),
                                          fmt("https://{}//.default", known->batch_resource),
                                          std::string(known->batch_domain),
                                          std::string(known->storage_domain),
                                          fmt("https://{}/.default", known->ml_resource)};
    if (const auto login = lookup(variables, "AZURE_AUTHORITY_HOST"))
        cloud.login = origin_of(login->contains("://") ? *login : "https://" + *login);
    if (!cloud.login.starts_with("https://") || !cloud.arm.starts_with("https://"))
        return fail(Fault::Refused, "the cloud's login and management addresses must begin with https://");
    return cloud;
}

} // namespace stint::azure
