#include "analysis/round_regions.hpp"

#include "results/metrics.hpp"
#include "results/names.hpp"

#include <algorithm>
#include <array>

namespace stint::analysis {

void RoundRegions::add_host(const meter::Calls& calls, const HostCurves& host, std::vector<RegionTotal>& totals) {
    const std::array means{std::pair{"power", &host.energy}, std::pair{"cpu_util", &host.cpu_percent},
                           std::pair{"dram_mem", &host.memory}, std::pair{"gpu_mem", &host.gpu_memory}};
    for (const auto& [name, all] : calls) {
        const auto within = meter::calls_within(all, host.began, host.ended);
        if (within.empty()) continue;
        auto& region = regions_[results::safe_name(name)];
        auto& runtimes = region.amounts["runtime"];
        for (const auto& call : within) {
            auto& events = region.events[call.rank];
            events.insert(events.end(), {call.entered - host.began, call.left - host.began});
            runtimes.push_back(in_seconds(call.left - call.entered));
        }
        for (const auto& [metric, curve] : means) {
            if (curve->empty()) continue;
            auto& amounts = region.amounts[metric];
            for (const auto& call : within) amounts.push_back(curve->mean_between(call.entered, call.left));
        }
        const auto shares = meter::shares_of(within, host.energy);
        meter::add_to(totals, meter::total_of(name, within, shares));
        if (!shares.empty()) std::ranges::copy(shares, std::back_inserter(region.amounts["energy"]));
    }
}

std::vector<results::Region> RoundRegions::finish() {
    std::vector<results::Region> finished;
    for (auto& [name, gathered] : std::exchange(regions_, {})) {
        results::Region region{.id = name};
        std::vector<double> counts;
        for (const auto& [rank, events] : gathered.events) {
            region.calls[rank] = as_seconds(events, {}, true);
            counts.push_back(static_cast<double>(events.size()) / 2);
        }
        region.calls_per_rank = results::make_statistics("n_runs", counts);
        for (const auto& [metric, amounts] : gathered.amounts)
            region.metrics.push_back(results::make_statistics(metric, amounts));
        finished.push_back(std::move(region));
    }
    return finished;
}

} // namespace stint::analysis
