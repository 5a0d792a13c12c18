#pragma once

#include "azure/login.hpp"

namespace stint::azure {

// One identity's requests to one cloud.
struct Session {
    static Result<Session> begin(const std::string& cloud, const Identity& identity);

    Cloud cloud;
    Http http;
    std::shared_ptr<Login> login;

    // With a token for `scope`, which goes to no host but `origin`.
    [[nodiscard]] Result<Response> exchange(const std::string& origin, const std::string& scope, Request request) const;
};

} // namespace stint::azure
