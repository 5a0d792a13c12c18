#include "engines/batch/growth.hpp"

#include "azure/json.hpp"
#include "azure/pools.hpp"
#include "os/host.hpp"
#include "os/log.hpp"

namespace stint::engines::batch {
namespace {

// By then Batch has samples of the new tasks.
constexpr auto sampling_lag = std::chrono::minutes(3);

} // namespace

Result<> PoolGrowth::grow(const Pool& pool, const Need& need) const {
    const azure::Pools pools(*batch_, pool.account);
    const auto record = TRY(pools.find(pool.id));
    const auto held = azure::PoolScale::parse(azure::text_at(record, "autoScaleFormula"));
    if (!held) return {};
    const auto target =
        azure::count_at(record, "targetDedicatedNodes") + azure::count_at(record, "targetLowPriorityNodes");
    auto scale = *held;
    scale.asked =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(scale.most, (need.slots + pool.slots - 1) / pool.slots));
    scale.asked_until = os::now() + sampling_lag;
    // While the pool has nodes it may have earlier tasks, of other sizes.
    scale.tasks_per_node = target == 0 ? need.tasks_per_node : std::min(need.tasks_per_node, held->tasks_per_node);
    scale.widest_task = target == 0 ? need.widest_task : std::max(need.widest_task, held->widest_task);
    if (scale.asked <= target && scale.tasks_per_node == held->tasks_per_node && scale.widest_task == held->widest_task)
        return {};
    scale.asked = std::max(scale.asked, target);
    return pools.set_scale(pool.id, scale);
}

void PoolGrowth::provide_for(std::span<const protocol::AllocationRecord> allocations) {
    std::map<std::string, std::pair<Pool, Need>> needs;
    for (const auto& allocation : allocations) {
        if (!allocation.pool || !allocation.pool->most_nodes) continue;
        auto& [pool, need] = needs[allocation.pool->account + '/' + allocation.pool->id];
        const auto& packing = allocation.packing;
        const auto nodes = allocation.job.spec.resources.nodes;
        pool = *allocation.pool;
        need.slots += std::uint64_t{allocation.unfinished.size()} * packing.pool_slots * nodes;
        need.tasks_per_node = std::min(need.tasks_per_node, packing.sharers);
        need.widest_task = std::max(need.widest_task, nodes);
        need.allocations.push_back(allocation.name);
    }
    const std::scoped_lock lock(mutex_);
    for (auto& [key, entry] : needs) {
        auto& [pool, need] = entry;
        if (provided_[key] == need.allocations) continue;
        if (const auto grown = grow(pool, need)) provided_[key] = std::move(need.allocations);
        else os::log(fmt("the pool {} cannot be made to grow now: {}", pool.id, grown.error().what));
    }
}

} // namespace stint::engines::batch
