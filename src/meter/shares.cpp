#include "meter/shares.hpp"

#include <algorithm>

namespace stint::meter {

std::vector<double> split_node(std::span<const CpuUse> jobs, CpuUse node) {
    // An idle CPU draws about this much of what a busy one draws on top of that.
    constexpr double idle_weight = 0.15;
    std::vector<double> shares;
    double all = 0;
    auto rest = node;
    for (const auto& job : jobs) {
        all += shares.emplace_back((idle_weight * job.held) + job.busy);
        rest = {rest.held - job.held, rest.busy - job.busy};
    }
    const auto unheld = std::max(rest.held, 0.0);
    all += (idle_weight * unheld) + std::clamp(rest.busy, 0.0, unheld);
    for (auto& share : shares) share = all > 0 ? share / all : 0;
    return shares;
}

std::vector<double> split_memory(std::span<const Bytes> jobs, Bytes node, bool hold_every_cpu) {
    std::vector<double> shares;
    double all = 0;
    for (const auto job : jobs) all += shares.emplace_back(static_cast<double>(std::max<std::uint64_t>(job.count, 1)));
    if (!hold_every_cpu) all = std::max(all, static_cast<double>(node.count));
    for (auto& share : shares) share /= all;
    return shares;
}

} // namespace stint::meter
