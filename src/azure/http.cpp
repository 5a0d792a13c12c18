#include "azure/http.hpp"

#include "azure/batch_records.hpp"
#include "azure/json.hpp"
#include "os/files.hpp"

#include "os/host.hpp"
#include <algorithm>
#include <azure/core/credentials/credentials.hpp>
#include <azure/core/exception.hpp>
#include <azure/core/http/curl_transport.hpp>
#include <azure/core/internal/http/pipeline.hpp>

namespace stint::azure {
namespace {

namespace core = Azure::Core;
namespace http = Azure::Core::Http;
using std::chrono::milliseconds;

// Long enough for a large upload on a poor line.
constexpr auto call_limit = std::chrono::minutes(5);
constexpr auto connection_limit = Seconds(15);
// Storage answers within a moment of having the request, so one that takes longer has stalled.
constexpr auto storage_answer_limit = Seconds(15);
constexpr std::int64_t slowest_bytes_a_second = 16 << 10;
constexpr std::size_t quoted_bytes = 1000;

std::string first_of(const Environment& variables, std::string_view names) {
    for (const auto name : split(names, ' ')) {
        if (auto value = lookup(variables, name)) return std::move(*value);
    }
    return {};
}

// libcurl's own default is a path on the machine that built it.
std::string trusted_certificates(const Environment& variables) {
    if (auto named = first_of(variables, "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE"); !named.empty())
        return named;
    const Words bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const auto found = std::ranges::find_if(bundles, os::exists);
    return found == bundles.end() ? "" : *found;
}

// Of the answer to this thread's last request, or 0 if none came. The SDK's errors of sign-in do not keep it.
thread_local int last_status = 0; // NOLINT(*-avoid-non-const-global-variables)

// The controller has no variables of its own for libcurl to read.
class Transport final : public http::HttpTransport {
public:
    explicit Transport(const Environment& variables)
        : direct_(options(variables, "")), proxied_(options(variables, first_of(variables, "https_proxy HTTPS_PROXY"))),
          exempt_(split_list(first_of(variables, "no_proxy NO_PROXY") + ",localhost,127.0.0.1", ", ")) {}

    std::unique_ptr<http::RawResponse> Send(http::Request& request, const core::Context& context) override {
        last_status = 0;
        auto response = route(request, context);
        last_status = std::to_underlying(response->GetStatusCode());
        return response;
    }

private:
    std::unique_ptr<http::RawResponse> route(http::Request& request, const core::Context& context) {
        const auto host = '.' + request.GetUrl().GetHost();
        const bool exempt =
            request.GetUrl().GetScheme() == "http" || std::ranges::any_of(exempt_, [&](const auto& name) {
                return name == "*" || host.ends_with(name.starts_with('.') ? name : '.' + name);
            });
        auto& transport = exempt ? direct_ : proxied_;
        if (!host.contains(".blob.")) return transport.Send(request, context);
        const auto limit = storage_answer_limit + Seconds(request.GetBodyStream()->Length() / slowest_bytes_a_second);
        try {
            return transport.Send(request, context.WithDeadline(std::chrono::system_clock::now() + limit));
        } catch (const core::OperationCancelledException&) {
            context.ThrowIfCancelled();
            throw http::TransportException(fmt("no answer came in {} seconds", limit.count())); // so it is tried again
        }
    }

    static http::CurlTransportOptions options(const Environment& variables, const std::string& proxy) {
        http::CurlTransportOptions options;
        // An empty one keeps libcurl from reading ours, but makes the SDK word its requests as if for a proxy.
        if (!proxy.empty() ||
            !first_of(os::current_environment(), "http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY").empty())
            options.Proxy = proxy;
        options.CAInfo = trusted_certificates(variables);
        options.CAPath = first_of(variables, "SSL_CERT_DIR");
        options.ConnectionTimeout = connection_limit;
        options.NoSignal = true;
        options.EnableCurlSslCaching = false; // the SDK gives each connection a cache of its own, and never frees it
        return options;
    }

    http::CurlTransport direct_;
    http::CurlTransport proxied_;
    Words exempt_;
};

// The SDK would grow a buffer 8 KiB at a time, which we would then copy. As a policy, a body that breaks off is
// retried.
class BodyReader final : public http::Policies::HttpPolicy {
public:
    explicit BodyReader(std::string& body) : body_(&body) {}

    [[nodiscard]] std::unique_ptr<HttpPolicy> Clone() const override { return std::make_unique<BodyReader>(*body_); }

    std::unique_ptr<http::RawResponse> Send(http::Request& request, http::Policies::NextHttpPolicy next,
                                            const core::Context& context) const override {
        auto response = next.Send(request, context);
        body_->assign(response->GetBody().begin(), response->GetBody().end()); // an error's has been read
        if (const auto stream = response->ExtractBodyStream()) read(*stream, context);
        return response;
    }

private:
    void read(core::IO::BodyStream& stream, const core::Context& context) const {
        constexpr std::int64_t least_room = 1 << 16;
        constexpr std::int64_t most_room = 1 << 26;
        auto room = static_cast<std::size_t>(std::clamp(stream.Length() + 1, least_room, most_room));
        for (std::size_t filled = 0;; room *= 2) {
            body_->resize_and_overwrite(room, [](char* /*bytes*/, std::size_t size) { return size; });
            filled +=
                stream.ReadToCount(reinterpret_cast<std::uint8_t*>(body_->data()) + filled, room - filled, context);
            if (filled < room) return body_->resize(filled);
        }
    }

    std::string* body_;
};

std::string reason_in(std::string_view body) {
    const auto json = parse_json(body);
    if (auto reason = describe_batch_error(json); !reason.empty()) return reason;
    for (const auto* path : {"error.message", "error.error.message", "error_description", "message"}) {
        if (auto reason = text_at(json, path); !reason.empty()) return reason;
    }
    constexpr std::string_view tag = "<Message>"; // storage answers in XML
    if (const auto start = body.find(tag); start != std::string_view::npos)
        return std::string(cut(cut(body.substr(start + tag.size()), '<').head, '\n').head);
    return body.starts_with('<') ? "" : std::string(body);
}

std::optional<core::Url> parse_url(const std::string& url) {
    try {
        return core::Url(url);
    } catch (const std::logic_error&) {
        return std::nullopt;
    }
}

} // namespace

Http::Http(const Environment& variables)
    : transport_(std::make_shared<Transport>(variables)), certificates_(trusted_certificates(variables)) {}

void Http::configure(core::_internal::ClientOptions& options) const {
    options.Transport.Transport = transport_;
    options.Retry.MaxRetries = 4;
    options.Retry.RetryDelay = milliseconds(100);
    options.Retry.StatusCodes.insert(http::HttpStatusCode::TooManyRequests);
}

Result<std::string> Http::send(const Request& request) const { return TRY(exchange(request)).body; }

Result<Response> Http::exchange(const Request& request) const {
    Response answer;
    int status = 0;
    TRY(guarded(request.url, [&](const core::Context& context) {
        core::_internal::ClientOptions options;
        configure(options);
        options.PerRetryPolicies.push_back(std::make_unique<BodyReader>(answer.body));
        core::IO::MemoryBodyStream stream(reinterpret_cast<const std::uint8_t*>(request.body.c_str()),
                                          request.body.size());
        http::Request sent(http::HttpMethod(std::string(request.method)), core::Url(request.url), &stream, false);
        if (!request.body.empty()) sent.SetHeader("Content-Type", "application/json");
        for (const auto& [name, value] : request.headers) sent.SetHeader(name, value);
        const auto response = http::_internal::HttpPipeline(options, "stint", "1", {}, {}).Send(sent, context);
        status = std::to_underlying(response->GetStatusCode());
        const auto& headers = response->GetHeaders();
        if (const auto found = headers.find("Azure-AsyncOperation"); found != headers.end())
            answer.operation = found->second;
        if (const auto found = headers.find("Location"); found != headers.end() && status == 202)
            answer.location = found->second;
    }));
    if (status / 100 != 2) return std::unexpected(failure(status, answer.body));
    return answer;
}

Result<> guarded(const std::string& url, const std::function<void(const core::Context&)>& call) {
    const auto unreachable = [&](std::string_view why) {
        return fail(Fault::Unreachable,
                    fmt("cannot reach {}: {}", host_of(url), without_secrets(std::string(trim(why)))));
    };
    last_status = 0;
    try {
        call(core::Context().WithDeadline(std::chrono::system_clock::now() + call_limit));
        return {};
    } catch (const core::RequestFailedException& error) {
        if (!error.RawResponse) return unreachable(error.what());
        const auto& body = error.RawResponse->GetBody();
        const auto status = std::to_underlying(error.StatusCode);
        return std::unexpected(failure(status, body.empty() ? error.ErrorCode : std::string(body.begin(), body.end())));
    } catch (const core::Credentials::AuthenticationException& error) {
        const std::string_view what = error.what();
        if (const auto status = std::exchange(last_status, 0); status / 100 != 4 || status == 429)
            return unreachable(what);
        const auto reason = reason_in(what.substr(std::min(what.size(), what.find('{'))));
        return fail(Fault::NeedsLogin, "cannot sign in: " + without_secrets(reason.empty() ? error.what() : reason));
    } catch (const std::exception& error) {
        return unreachable(error.what());
    }
}

Error failure(int status, std::string_view body) {
    auto reason = without_secrets(reason_in(body)).substr(0, quoted_bytes);
    std::ranges::replace_if(reason, [](char letter) { return static_cast<unsigned char>(letter) < ' '; }, ' ');
    const auto fault = status == 401                                     ? Fault::NeedsLogin
                       : status == 404                                   ? Fault::Missing
                       : status == 408 || status == 429 || status >= 500 ? Fault::Unreachable
                                                                         : Fault::Refused;
    return {fault,  fmt("Azure answered {}{}{}", status, reason.empty() ? "" : ": ", trim(reason)),
            {},     1,
            status, text_at(parse_json(body), "code")};
}

std::string without_secrets(std::string text) {
    for (const std::string_view lead : {"sig=", "Bearer ", "eyJ", "AccountKey="}) {
        for (auto at = text.find(lead); at != std::string::npos; at = text.find(lead, at)) {
            at += lead.size();
            text.replace(at, std::min(text.size(), text.find_first_of(" \r\n&;\"'<>", at)) - at, "...");
        }
    }
    return text;
}

std::string safe_line(const std::string& text) { return join(split_list(without_secrets(text), "\r\n"), " "); }

std::string safe_tail(std::string log, std::size_t tail_bytes) {
    log = without_secrets(std::move(log)); // first, or the cut could take away what marks one
    return safe_line(log.substr(log.size() - std::min(log.size(), tail_bytes)));
}

std::string url_encoded(std::string_view text) { return core::Url::Encode(std::string(text)); }

std::string url_decoded(std::string_view text) {
    std::string spelt; // the SDK would take a + for a blank, as in a query
    for (const char letter : text) spelt += letter == '+' ? "%2B" : std::string(1, letter);
    try {
        return core::Url::Decode(spelt);
    } catch (const std::runtime_error&) {
        return std::string(text);
    }
}

std::string origin_of(const std::string& url) {
    const auto parsed = parse_url(url);
    if (!parsed || parsed->GetHost().empty()) return {};
    const bool usual_port = parsed->GetPort() == 0 || (parsed->GetPort() == 443 && parsed->GetScheme() == "https");
    return lowercase(
        fmt("{}://{}{}", parsed->GetScheme(), parsed->GetHost(), usual_port ? "" : fmt(":{}", parsed->GetPort())));
}

std::string host_of(const std::string& url) { return lowercase(parse_url(url).value_or(core::Url()).GetHost()); }

} // namespace stint::azure
