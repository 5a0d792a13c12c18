// How many cores Azure lets a subscription, or a Batch account, have in one region.
#pragma once

#include "azure/json.hpp"
#include "core/cluster.hpp"

#include <span>

namespace stint::azure {

class Quotas {
public:
    // From Azure ML's list of usages.
    static Quotas of_region(std::span<const Json> usages);
    // From the account's record, which does not say what is used.
    static Quotas of_batch_account(const Json& record);

    // Of those that hold for the machine, the one with the lowest limit. `sizes` is the answer of vmSizes, or null.
    [[nodiscard]] std::optional<CoreQuota> tightest(const MachineKind& machine, const Json& sizes) const;
    [[nodiscard]] std::optional<std::uint32_t> cores_left(const MachineKind& machine, const Json& sizes) const;

private:
    [[nodiscard]] std::vector<CoreQuota> all_for(const MachineKind& machine, const Json& sizes) const;

    std::map<std::string, CoreQuota> by_key_;
};

} // namespace stint::azure
