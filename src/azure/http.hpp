// Requests to Azure, over the SDK's transport. Everything in this room waits for the network, and may
// be called from several threads.
#pragma once

#include "core/environment.hpp"
#include "core/error.hpp"

#include <functional>
#include <memory>

// NOLINTNEXTLINE(readability-identifier-naming)
namespace Azure::Core {
class Context;
namespace _internal { // NOLINT(bugprone-reserved-identifier)
struct ClientOptions;
}
namespace Http {
class HttpTransport;
}
} // namespace Azure::Core

namespace stint::azure {

inline constexpr int bad_request = 400;
inline constexpr int forbidden = 403;
inline constexpr int conflict = 409;
inline constexpr int too_many_requests = 429;

struct Request {
    std::string_view method = "GET";
    std::string url;
    std::string body; // JSON, unless the headers give another type
    Environment headers;
};

struct Response {
    std::string body;
    std::string operation; // where to ask how it ends, if it goes on after the answer
    std::string location;  // likewise, for the services that say it so
};

class Http {
public:
    // Takes its proxy and its certificate authorities from the shell's variables.
    explicit Http(const Environment& variables);

    // The body of a successful answer. Throttling, server errors and lost replies are tried again, so
    // every request must be safe to repeat.
    [[nodiscard]] Result<std::string> send(const Request& request) const;
    [[nodiscard]] Result<Response> exchange(const Request& request) const;
    // Gives one of the SDK's clients the same transport and patience.
    void configure(Azure::Core::_internal::ClientOptions& options) const;

    // The file of certificate authorities that the shell named, or else the system's. Empty if there is none.
    [[nodiscard]] const std::string& certificates() const { return certificates_; }

private:
    std::shared_ptr<Azure::Core::Http::HttpTransport> transport_;
    std::string certificates_;
};

// Runs a call into the SDK with a deadline, and turns what it throws into an error about `url`'s host.
Result<> guarded(const std::string& url, const std::function<void(const Azure::Core::Context&)>& call);

// Quotes Azure's reason, from any of its error shapes. The fault follows the HTTP status.
Error failure(int status, std::string_view body);
// Blanks the signatures of SAS links and anything that looks like a token.
std::string without_secrets(std::string text);
// Likewise, and with spaces for its line breaks.
std::string safe_line(const std::string& text);
// Likewise, of a log's last lines.
std::string safe_tail(std::string log, std::size_t tail_bytes = 600);

// For one segment of a path, or one value of a query.
std::string url_encoded(std::string_view text);
std::string url_decoded(std::string_view text);
// The scheme, host and port, in lower case. Empty if the URL is malformed.
std::string origin_of(const std::string& url);
std::string host_of(const std::string& url);

} // namespace stint::azure
