#include "azure/session.hpp"

namespace stint::azure {

Result<Session> Session::begin(const std::string& cloud, const Identity& identity) {
    const Http http(identity.variables);
    const auto found = TRY(find_cloud(cloud, identity.variables, http));
    return Session{found, http, std::make_shared<Login>(identity, found.login, http)};
}

Result<Response> Session::exchange(const std::string& origin, const std::string& scope, Request request) const {
    if (origin_of(request.url) != origin) {
        return fail(Fault::Refused,
                    fmt("an answer from {} leads to another host, {}", host_of(origin), host_of(request.url)));
    }
    for (bool renewed = false;; renewed = true) {
        const auto token = TRY(login->token(scope));
        request.headers["Authorization"] = "Bearer " + token.text;
        auto answer = http.exchange(request);
        if (answer || answer.error().fault != Fault::NeedsLogin || renewed) return answer;
        login->discard(token);
    }
}

} // namespace stint::azure
