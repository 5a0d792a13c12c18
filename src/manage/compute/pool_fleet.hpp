#pragma once

#include "azure/pools.hpp"
#include "manage/fleet.hpp"

namespace stint::manage {

// The pools of a Batch account, which `stint compute` treats as clusters.
struct PoolFleet {
    std::shared_ptr<azure::Batch> batch;
    std::string id;
    azure::BatchAccount account;
    std::shared_ptr<const Json> sizes;

    static Result<PoolFleet> at(const Place& place);

    [[nodiscard]] azure::Pools calls() const { return {*batch, id}; }
    [[nodiscard]] Result<Json> record(const std::string& name) const;
    // With its price.
    [[nodiscard]] Compute describe(const Json& record) const;
};

Result<int> create_pool(const PoolFleet& fleet, const Arguments& arguments);
Result<int> update_pool(const PoolFleet& fleet, const Arguments& arguments);
Result<int> delete_pool(const PoolFleet& fleet, const Arguments& arguments);

} // namespace stint::manage
