// The SDK's credentials for managed identities and for the Azure CLI read this process's variables. A
// controller serves many shells, so those two are asked here instead.
#include "azure/login.hpp"

#include "azure/json.hpp"
#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <azure/core/base64.hpp>
#include <azure/identity/client_certificate_credential.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/workload_identity_credential.hpp>
#include <ctime>

namespace stint::azure {
namespace {

constexpr auto renew_before = std::chrono::minutes(2);
// For a token that does not say. If that is too long, Azure's refusal has it renewed.
constexpr auto assumed_life = std::chrono::minutes(10);
constexpr auto cli_limit = Seconds(60);
constexpr std::string_view metadata_service = "http://169.254.169.254";

std::optional<Instant> expiry_in(const Json& answer) {
    if (const auto seconds = number_at(answer, "expires_on"); seconds && *seconds > 0 && *seconds < 1e11)
        return Instant(Seconds(static_cast<std::int64_t>(*seconds)));
    for (const auto* pattern : {"%m/%d/%Y %I:%M:%S %p", "%m/%d/%Y %H:%M:%S"}) { // App Service's, in UTC
        std::tm parts{};
        if (strptime(text_at(answer, "expires_on").c_str(), pattern, &parts) != nullptr)
            return Instant(Seconds(timegm(&parts)));
    }
    return std::nullopt;
}

Result<Token> token_in(const Result<std::string>& answer) {
    if (!answer && answer.error().fault == Fault::Unreachable) return std::unexpected(answer.error());
    if (!answer) return fail(Fault::NeedsLogin, "cannot sign in: " + answer.error().what, answer.error().advice);
    if (auto token = parse_token(*answer, os::now())) return std::move(*token);
    return fail(Fault::NeedsLogin, "cannot sign in: the answer has no token");
}

} // namespace

Result<Principal> principal_of(const Token& token) {
    const auto parts = split(token.text, '.');
    Json claims;
    TRY(guarded("", [&](const auto& /*context*/) {
        const auto bytes = Azure::Core::_internal::Base64Url::Base64UrlDecode(std::string(parts.at(1)));
        claims = parse_json(std::string(bytes.begin(), bytes.end()));
    }));
    return Principal{text_at(claims, "tid"), text_at(claims, "oid")};
}

std::optional<Token> parse_token(std::string_view answer, Instant now) {
    const auto json = parse_json(answer);
    auto text = text_at(json, "access_token") + text_at(json, "accessToken");
    if (text.empty()) return std::nullopt;
    return Token{std::move(text), expiry_in(json).value_or(now + assumed_life)};
}

Result<Token> Login::ask_entra(const std::string& scope) const {
    namespace sdk = Azure::Identity;
    const auto tenant = identity_.value("AZURE_TENANT_ID");
    const auto client = identity_.value("AZURE_CLIENT_ID");
    const auto certificate = identity_.value("AZURE_CLIENT_CERTIFICATE_PATH");
    const auto assertion = identity_.value("AZURE_FEDERATED_TOKEN_FILE");
    if (const auto file = certificate + assertion; !file.empty()) {
        if (const auto read = os::read_start(file, 1); !read) return fail(Fault::NeedsLogin, read.error().what);
    }
    const auto with_settings = [&](auto options) {
        http_.configure(options);
        options.AuthorityHost = authority_ + '/';
        return options;
    };
    Token token;
    TRY(guarded(authority_, [&](const Azure::Core::Context& context) {
        // A new one each time, since a credential's own cache cannot be emptied.
        std::unique_ptr<Azure::Core::Credentials::TokenCredential> credential;
        if (identity_.method == SignIn::Secret) {
            credential =
                std::make_unique<sdk::ClientSecretCredential>(tenant, client, identity_.value("AZURE_CLIENT_SECRET"),
                                                              with_settings(sdk::ClientSecretCredentialOptions()));
        } else if (identity_.method == SignIn::Certificate) {
            credential = std::make_unique<sdk::ClientCertificateCredential>(
                tenant, client, certificate, with_settings(sdk::ClientCertificateCredentialOptions()));
        } else {
            auto options = with_settings(sdk::WorkloadIdentityCredentialOptions());
            options.TenantId = tenant;
            options.ClientId = client;
            options.TokenFilePath = assertion;
            credential = std::make_unique<sdk::WorkloadIdentityCredential>(options);
        }
        const auto given = credential->GetToken({.Scopes = {scope}}, context);
        token = {given.Token,
                 std::chrono::floor<Duration>(static_cast<std::chrono::system_clock::time_point>(given.ExpiresOn))};
    }));
    return token;
}

Result<std::string> Login::ask_machine(const std::string& scope) const {
    const auto resource = url_encoded(scope.substr(0, scope.rfind("/.default")));
    const auto naming = [&](std::string_view parameter, std::string_view variable) {
        return identity_.value(variable).empty() ? ""
                                                 : fmt("&{}={}", parameter, url_encoded(identity_.value(variable)));
    };
    if (identity_.method == SignIn::CloudShell) {
        return http_.send({"POST",
                           identity_.value("MSI_ENDPOINT"),
                           "resource=" + resource,
                           {{"Metadata", "true"}, {"Content-Type", "application/x-www-form-urlencoded"}}});
    }
    if (identity_.method == SignIn::Instance) {
        return http_.send({.url = fmt("{}?api-version=2017-09-01&resource={}{}", identity_.value("MSI_ENDPOINT"),
                                      resource, naming("clientid", "DEFAULT_IDENTITY_CLIENT_ID")),
                           .headers = {{"secret", identity_.value("MSI_SECRET")}}});
    }
    const auto host = lookup(identity_.variables, "AZURE_POD_IDENTITY_AUTHORITY_HOST");
    return http_.send(
        {.url = fmt("{}/metadata/identity/oauth2/token?api-version=2018-02-01&resource={}{}",
                    host ? origin_of(*host) : metadata_service, resource, naming("client_id", "AZURE_CLIENT_ID")),
         .headers = {{"Metadata", "true"}}});
}

Result<std::string> Login::ask_cli(const std::string& scope) const {
    if (!identity_.is_still_itself())
        return fail(Fault::Refused, fmt("the Azure CLI is no longer '{}'", identity_.name), "run 'az login'");
    os::Command command{.program = os::find_program("az", identity_.value("PATH"), "/").value_or("az"),
                        .arguments = {"az", "account", "get-access-token", "--output", "json", "--scope", scope},
                        .inheritance = {.environment = identity_.variables, .umask = 077}};
    if (const auto tenant = lookup(identity_.variables, "AZURE_TENANT_ID"))
        command.arguments.insert(command.arguments.end(), {"--tenant", *tenant});
    auto said = os::capture(command, cli_limit);
    if (said && said->output.contains("accessToken")) return std::move(said->output);
    return fail(Fault::Refused,
                said ? "az says: " + without_secrets(std::string(trim(said->errors))) : said.error().what,
                "run 'az login'");
}

Result<Token> Login::fetch(const std::string& scope) {
    if (identity_.method <= SignIn::Workload) return ask_entra(scope);
    if (identity_.method == SignIn::Cli || has_fallen_back_) return token_in(ask_cli(scope));
    auto token = token_in(ask_machine(scope));
    // Never once it has given one, or a job's requests could be made by two identities.
    is_proven_ = is_proven_ || token;
    if (is_proven_ || identity_.method != SignIn::Instance) return token;
    if (auto other = identity_.has_cli() ? token_in(ask_cli(scope)) : token; other) {
        has_fallen_back_ = true;
        return other;
    }
    token.error().advice = "this instance's identity gives no token; run 'az login', or give the instance an identity";
    return token;
}

Result<Token> Login::token(const std::string& scope) {
    const std::scoped_lock lock(mutex_);
    auto& token = tokens_[scope];
    if (token.expires < os::now() + renew_before) token = TRY(fetch(scope));
    return token;
}

void Login::discard(const Token& token) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(tokens_, [&](const auto& kept) { return kept.second.text == token.text; });
}

} // namespace stint::azure
