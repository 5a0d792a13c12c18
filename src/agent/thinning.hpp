#pragma once

#include "core/energy.hpp"

namespace stint::agent {

inline constexpr std::size_t most_points = 512;

// Keeps a profile's points few and evenly spread, however long the job runs. The last is always the latest, and no
// peak of memory is lost.
class Thinning {
public:
    void add(std::vector<ProfilePoint>& points, ProfilePoint point);

private:
    Duration spacing_{};
};

} // namespace stint::agent
