// The cluster in Azure that a command is about, and who the shell is there.
#pragma once

#include "azure/identity.hpp"
#include "azure/resources.hpp"
#include "core/cloud.hpp"
#include "manage/verbs.hpp"

namespace stint::manage {

struct Place {
    std::string cluster;
    WorkspaceAddress address;
    azure::Identity identity;

    // The one that the shell, or -M, has chosen.
    static Result<Place> choose(const Arguments& arguments);

    [[nodiscard]] bool has_workspace() const { return traits_of(address.service).has_workspace; }
};

// For the commands that need no cluster.
struct Subscription {
    std::string id;
    std::string cloud;
    azure::Identity identity;
    azure::Resources resources;

    // By --subscription or SUBSCRIPTION, or else the identity's only one.
    static Result<Subscription> choose(const Arguments& arguments);
};

// "West Europe" is westeurope.
std::string region_name(std::string_view given);

// So that the controller's next listing asks Azure.
void note_computes_changed();

} // namespace stint::manage
