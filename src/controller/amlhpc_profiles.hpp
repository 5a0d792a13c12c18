// The workspaces that amlhpc knows by name.
#pragma once

#include "core/cloud.hpp"
#include "core/environment.hpp"
#include "core/error.hpp"

namespace stint::controller {

struct AmlhpcProfiles {
    std::string path;
    std::string current; // empty if there is none
    std::map<std::string, WorkspaceAddress> by_name;

    // From ~/.amlhpc/config.json, or the file that STINT_AMLHPC_CONFIG names. A missing or empty file has none.
    static Result<AmlhpcProfiles> read(const Environment& variables);

    [[nodiscard]] Result<WorkspaceAddress> address_of(const std::string& name) const;
    // Changes the file, and keeps all else in it.
    [[nodiscard]] Result<> make_current(const std::string& name) const;
    [[nodiscard]] Result<> add(const std::string& name, const WorkspaceAddress& address, bool as_current) const;
};

} // namespace stint::controller
