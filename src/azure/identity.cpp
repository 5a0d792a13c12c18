#include "azure/identity.hpp"

#include "azure/json.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::azure {
namespace {

struct Way {
    SignIn method;
    std::string_view name;
    std::string_view trigger; // a variable that chooses it
    std::string_view needs;   // others that it cannot do without
    std::string_view optional;
};

constexpr std::string_view application = "AZURE_TENANT_ID AZURE_CLIENT_ID";
// In Cloud Shell the Azure CLI goes by the last two.
constexpr std::string_view for_cli = "PATH HOME AZURE_CONFIG_DIR AZURE_TENANT_ID ACC_CLOUD MSI_ENDPOINT";
constexpr auto ways = std::to_array<Way>({
    {SignIn::Secret, "secret", "AZURE_CLIENT_SECRET", application},
    {SignIn::Certificate, "certificate", "AZURE_CLIENT_CERTIFICATE_PATH", application},
    {SignIn::Workload, "workload", "AZURE_FEDERATED_TOKEN_FILE", application},
    {SignIn::Instance, "instance", "MSI_SECRET", "MSI_ENDPOINT", "DEFAULT_IDENTITY_CLIENT_ID"},
    {SignIn::CloudShell, "cloud-shell", "MSI_ENDPOINT"},
    {SignIn::VirtualMachine, "vm", "AZURE_POD_IDENTITY_AUTHORITY_HOST", "", "AZURE_CLIENT_ID"},
    {SignIn::Cli, "cli", "", "PATH", for_cli},
});

constexpr std::string_view network = "AZURE_AUTHORITY_HOST ARM_CLOUD_METADATA_URL SSL_CERT_FILE CURL_CA_BUNDLE "
                                     "REQUESTS_CA_BUNDLE https_proxy HTTPS_PROXY no_proxy NO_PROXY";

const Way& way_of(SignIn method) { return *std::ranges::find(ways, method, &Way::method); }

// After `az login` as someone else, the same profile is another identity.
std::string cli_user(const Identity& identity) {
    auto folder = lookup(identity.variables, "AZURE_CONFIG_DIR").value_or(identity.value("HOME") + "/.azure");
    const auto profile = parse_json(os::read_text(folder + "/azureProfile.json", limits::list_bytes).value_or(""));
    for (const auto& subscription : list_at(profile, "subscriptions")) {
        if (at(subscription, "isDefault") == true) return lowercase(text_at(subscription, "user.name"));
    }
    return folder;
}

std::string name_of(const Identity& identity) {
    switch (identity.method) {
    case SignIn::Instance: return std::string(trim("instance " + identity.value("DEFAULT_IDENTITY_CLIENT_ID")));
    case SignIn::VirtualMachine: return std::string(trim("vm " + identity.value("AZURE_CLIENT_ID")));
    case SignIn::CloudShell: return "cloud-shell";
    case SignIn::Cli: return "az " + cli_user(identity);
    default: return "application " + lowercase(identity.value("AZURE_CLIENT_ID"));
    }
}

} // namespace

bool Identity::is_still_itself() const { return name_of(*this) == name; }

bool Identity::has_cli() const { return variables.contains("PATH") && os::find_program("az", value("PATH"), "/"); }

bool Identity::has_secret() const {
    return method == SignIn::Secret || method == SignIn::Instance ||
           (value("https_proxy") + value("HTTPS_PROXY")).contains('@');
}

std::string_view sign_in_name(SignIn method) { return way_of(method).name; }

std::optional<SignIn> parse_sign_in(std::string_view name) {
    const auto* const way = std::ranges::find(ways, name, &Way::name);
    return way == ways.end() ? std::nullopt : std::optional(way->method);
}

std::string sign_in_names() {
    Words names;
    for (const auto& way : ways) names.emplace_back(way.name);
    return join(names, ", ");
}

Result<Identity> choose_identity(const Environment& shell, std::optional<SignIn> wanted) {
    const auto& way = wanted ? way_of(*wanted) : *std::ranges::find_if(ways, [&](const Way& known) {
        return known.trigger.empty() || shell.contains(known.trigger);
    });
    Identity identity{.method = way.method};
    // An instance has its variables even when its identity gives no token.
    const auto fallback = !wanted && way.method == SignIn::Instance ? for_cli : "";
    for (const auto& name :
         split_list(fmt("{} {} {} {} {}", way.trigger, way.needs, way.optional, fallback, network), " ")) {
        if (const auto value = lookup(shell, name)) identity.variables[name] = *value;
    }
    if (way.method == SignIn::Cli && !identity.has_cli()) {
        return fail(Fault::NeedsLogin, "this shell has no way to sign in to Azure",
                    "install the Azure CLI and run 'az login'; or set AZURE_TENANT_ID, AZURE_CLIENT_ID and "
                    "AZURE_CLIENT_SECRET; or, on an Azure VM, add the cluster with --login vm");
    }
    for (const auto& name :
         split_list(fmt("{} {}", way.method == SignIn::VirtualMachine ? "" : way.trigger, way.needs), " ")) {
        if (!shell.contains(name))
            return fail(Fault::NeedsLogin, fmt("signing in to Azure by {} needs {}, which is not set", way.name, name));
    }
    identity.name = name_of(identity);
    return identity;
}

} // namespace stint::azure
