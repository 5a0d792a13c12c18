// The calls that make, scale and delete a Batch account's pools.
#pragma once

#include "azure/batch.hpp"
#include "azure/pool_scale.hpp"

namespace stint::azure {

class Pools {
public:
    Pools(Batch& batch, std::string account) : batch_(&batch), account_(std::move(account)) {}

    // Null if there is none.
    [[nodiscard]] Result<Json> find(const std::string& id) const;
    [[nodiscard]] Result<std::vector<Json>> list() const;
    // The newest of Microsoft's Ubuntu images for HPC, which have Docker and the drivers for GPUs and InfiniBand.
    [[nodiscard]] Result<Json> usual_image() const;
    [[nodiscard]] Result<> add(const Json& body) const;
    // Batch evaluates it at once. Busy while the pool is being resized, and for 30 seconds after the last time.
    [[nodiscard]] Result<> set_scale(const std::string& id, const PoolScale& scale) const;
    [[nodiscard]] Result<> remove(const std::string& id) const;
    // Anyone's.
    [[nodiscard]] Result<Words> active_jobs(const std::string& id) const;

    // The shortest that Batch allows.
    static constexpr std::string_view evaluation_interval = "PT5M";

private:
    Batch* batch_;
    std::string account_;
};

} // namespace stint::azure
