#include "agent/thinning.hpp"

#include <algorithm>

namespace stint::agent {
namespace {

ProfilePoint joined(const ProfilePoint& earlier, ProfilePoint later) {
    later.peak_memory = std::max(earlier.peak_memory, later.peak_memory);
    return later;
}

} // namespace

void Thinning::add(std::vector<ProfilePoint>& points, ProfilePoint point) {
    const auto count = points.size();
    if (count >= 2 && points[count - 1].at - points[count - 2].at < spacing_)
        points.back() = joined(points.back(), point);
    else points.push_back(point);
    if (points.size() < most_points) return;
    for (std::size_t at = 0; at < most_points / 2; ++at) points[at] = joined(points[2 * at], points[(2 * at) + 1]);
    points.resize(most_points / 2);
    spacing_ = point.at / std::ssize(points);
}

} // namespace stint::agent
