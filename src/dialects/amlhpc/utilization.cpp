#include "dialects/amlhpc/utilization.hpp"

#include "dialects/amlhpc/listings.hpp"

#include <algorithm>

namespace stint::amlhpc {
namespace {

struct Minute {
    double percent_seconds = 0;
    double seconds = 0;
    double most = 0;

    void add(double percent, double duration) {
        percent_seconds += percent * duration;
        seconds += duration;
        most = std::max(most, percent);
    }
    [[nodiscard]] double mean() const { return percent_seconds / seconds; }
};
using Series = std::map<Instant, Minute>;

std::string metric_text(std::string_view metric, const Series& series, bool each_minute) {
    constexpr auto pattern = "%F %T";
    if (series.empty()) return fmt("  {}: no data\n", metric);
    if (!each_minute) {
        const auto peak = std::ranges::max_element(series, {}, [](const auto& entry) { return entry.second.most; });
        return fmt("  {}: latest avg={:.1f}%  peak max={:.1f}% @ {}  ({} samples)\n", metric,
                   series.rbegin()->second.mean(), peak->second.most, utc_text(peak->first, pattern), series.size());
    }
    auto text = fmt("  {} (avg/max per minute):\n", metric);
    for (const auto& [start, minute] : series)
        text += fmt("    {}  avg={:.1f}%  max={:.1f}%\n", utc_text(start, pattern), minute.mean(), minute.most);
    return text;
}

} // namespace

std::string utilization_text(std::string_view job, std::span<const Profile> profiles, bool each_minute) {
    Series cpu;
    Series memory;
    for (const auto& profile : profiles) {
        const auto bytes = static_cast<double>(profile.memory.count << 20U);
        for (ProfilePoint previous; const auto& point : profile.points) {
            const auto before = std::exchange(previous, point);
            const auto span = in_seconds(point.at - before.at);
            const Instant minute = std::chrono::floor<std::chrono::minutes>(profile.started + point.at);
            if (span > 0 && profile.cpus > 0)
                cpu[minute].add(100 * in_seconds(point.cpu_time - before.cpu_time) / span / profile.cpus, span);
            if (span > 0 && bytes > 0)
                memory[minute].add(100 * static_cast<double>(point.peak_memory.count) / bytes, span);
        }
    }
    return fmt("job {} node utilization (this job alone, as a share of what it holds)\n", job) +
           metric_text("CpuUtilizationPercentage", cpu, each_minute) +
           metric_text("CpuMemoryUtilizationPercentage", memory, each_minute);
}

} // namespace stint::amlhpc
