#include "meter/power_samples.hpp"

#include <cmath>

namespace stint::meter {
namespace {

// Samples further apart than this tell less than the gauge does.
constexpr Nanoseconds longest_gap = std::chrono::milliseconds(100);
constexpr Nanoseconds longest_span = std::chrono::milliseconds(200);
constexpr double steady_within = 0.05;

bool continues(const PowerSpan& span, const PowerSpan& next) {
    const auto power = static_cast<double>(span.microwatts);
    return span.to == next.from && next.to - span.from <= longest_span &&
           std::abs(static_cast<double>(next.microwatts) - power) <= steady_within * power;
}

PowerSpan joined(const PowerSpan& span, const PowerSpan& next) {
    const auto part = in_seconds(next.to - next.from) / in_seconds(next.to - span.from);
    const auto mean = std::lerp(static_cast<double>(span.microwatts), static_cast<double>(next.microwatts), part);
    return {span.from, next.to, static_cast<std::uint64_t>(std::llround(mean))};
}

} // namespace

std::vector<PowerSpan> spans_of(std::span<const PowerSample> samples) {
    std::vector<PowerSpan> spans;
    for (std::size_t at = 1; at < samples.size(); ++at) {
        const PowerSpan next{samples[at - 1].at, samples[at].at, samples[at].microwatts};
        if (next.to <= next.from || next.to - next.from > longest_gap) continue;
        if (!spans.empty() && continues(spans.back(), next)) spans.back() = joined(spans.back(), next);
        else spans.push_back(next);
    }
    return spans;
}

} // namespace stint::meter
