// Any resource of Resource Manager's, by its id.
#pragma once

#include "azure/json.hpp"
#include "azure/session.hpp"

namespace stint::azure {

class Resources {
public:
    explicit Resources(Session session) : session_(std::move(session)) {}

    [[nodiscard]] const Session& session() const { return session_; }

    // `path` is an id, perhaps with an action after it.
    [[nodiscard]] Result<Response> send(std::string_view method, const std::string& path, std::string_view version,
                                        const Json& body = {}) const;
    // Null if there is none.
    [[nodiscard]] Result<Json> find(const std::string& id, std::string_view version) const;
    [[nodiscard]] Result<std::vector<Json>> list(const std::string& path, std::string_view version) const;
    // Fails with Azure's reason if the work that followed that answer has failed.
    [[nodiscard]] Result<> check_progress(const Response& answer) const;

private:
    [[nodiscard]] Result<Json> get(const std::string& url) const;

    Session session_;
};

} // namespace stint::azure
