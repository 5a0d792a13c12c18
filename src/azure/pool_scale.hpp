// The autoscale formula of a pool that stint has made. Batch itself then shrinks the pool, with this machine off.
#pragma once

#include "core/units.hpp"

#include <optional>
#include <string>

namespace stint::azure {

struct PoolScale {
    std::uint32_t least = 0;
    std::uint32_t most = 1;
    Seconds idle{120}; // for which the tasks of the past still count
    bool is_spot = false;

    // Batch counts tasks, whatever their size.
    std::uint32_t tasks_per_node = 1;
    std::uint32_t widest_task = 1; // in nodes
    // It sees new ones only after a minute or so, and until then the pool has at least these nodes.
    std::uint32_t asked = 0;
    Instant asked_until;

    // Absent for any other formula.
    static std::optional<PoolScale> parse(std::string_view formula);
    [[nodiscard]] std::string formula() const;
};

} // namespace stint::azure
