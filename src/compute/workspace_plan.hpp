// The resources that a new workspace consists of, as Microsoft's own template has them.
#pragma once

#include "azure/json.hpp"
#include "azure/login.hpp"
#include "core/cloud.hpp"

namespace stint::compute {

struct WorkspaceWish {
    WorkspaceAddress address;
    std::string location;
    bool has_storage_keys = true;
    azure::Principal owner;
};

struct PlannedResource {
    std::string kind; // for people
    std::string name;
    std::string id;
    std::string_view version;
    azure::Json body;
    bool may_be_anyones = false; // one that is there already is used as it is

    // Empty for a resource group or a role, which need none to be registered.
    [[nodiscard]] std::string provider() const;
    // Refuses one that stint did not make, or made with other options.
    [[nodiscard]] Result<> check_held(const azure::Json& held) const;
};

// In the order of their making. The names depend only on the address, so a second try finds what the first made.
Result<std::vector<PlannedResource>> plan_workspace(const WorkspaceWish& wish);

} // namespace stint::compute
