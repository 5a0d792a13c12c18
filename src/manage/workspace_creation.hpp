// Making a workspace, with all that it needs, in a subscription that may have nothing.
#pragma once

#include "compute/workspace_plan.hpp"
#include "manage/fleet.hpp"

namespace stint::manage {

class WorkspaceCreation {
public:
    // Finds out what is there already, and changes nothing. `computes` need no location.
    static Result<WorkspaceCreation> plan(Subscription subscription, compute::WorkspaceWish wish,
                                          std::vector<Compute> computes);

    // With what it costs while nothing runs.
    void show() const;
    [[nodiscard]] bool has_work() const;
    // Each step can be made again, so after a failure a new plan carries on.
    [[nodiscard]] Result<Fleet> carry_out(const Arguments& arguments) const;

private:
    struct Step {
        compute::PlannedResource resource;
        Json held;
    };

    WorkspaceCreation(Subscription subscription, compute::WorkspaceWish wish)
        : subscription_(std::move(subscription)), wish_(std::move(wish)) {}

    Result<> look_at_computes(std::vector<Compute> computes);
    [[nodiscard]] Result<Fleet> fleet() const;
    [[nodiscard]] Result<> register_providers(const Arguments& arguments) const;
    [[nodiscard]] Result<> make(const Step& step, const Arguments& arguments) const;

    Subscription subscription_;
    compute::WorkspaceWish wish_;
    std::vector<Step> steps_;
    std::vector<Compute> computes_; // `provisioning` is empty for one that is not there
    Words warnings_;
};

// `stint cluster create`; the words follow the verb.
Result<int> create_cluster(const Words& words);

} // namespace stint::manage
