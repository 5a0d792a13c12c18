// Makes stint's own pools grow as soon as they have work. Left to itself, Batch looks only every five minutes.
#pragma once

#include "azure/batch.hpp"
#include "protocol/remote_records.hpp"

#include <span>

namespace stint::engines::batch {

class PoolGrowth {
public:
    explicit PoolGrowth(std::shared_ptr<azure::Batch> batch) : batch_(std::move(batch)) {}

    // A failure only delays the nodes, so it is logged, and the next call tries again.
    void provide_for(std::span<const protocol::AllocationRecord> allocations);

private:
    struct Need {
        std::uint64_t slots = 0;
        std::uint32_t tasks_per_node = std::numeric_limits<std::uint32_t>::max();
        std::uint32_t widest_task = 1;
        Words allocations;
    };

    [[nodiscard]] Result<> grow(const Pool& pool, const Need& need) const;

    std::shared_ptr<azure::Batch> batch_;
    std::mutex mutex_;
    std::map<std::string, Words> provided_; // the allocations, by account and pool
};

} // namespace stint::engines::batch
