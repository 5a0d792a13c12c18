#include "results/report_settings.hpp"

#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace stint::results {
namespace {

constexpr auto prefixes = std::to_array<Prefix>(
    {{"T", 1e12}, {"G", 1e9}, {"M", 1e6}, {"k", 1e3}, {"", 1}, {"m", 1e-3}, {"µ", 1e-6}, {"n", 1e-9}, {"p", 1e-12}});

Words list_setting(const Node& run, std::string_view name, Words otherwise) {
    auto list = split_list(lowercase(attribute_text(run, name)), ", ");
    return list.empty() ? std::move(otherwise) : std::move(list);
}

} // namespace

ReportSettings report_settings(const Node& run) {
    const auto wanted = list_setting(run, "benchmarking.metric_stats", {});
    const auto wants = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::find_first_of(wanted, names) != wanted.end();
    };
    const bool least = wants({"min", "minimum"});
    const bool most = wants({"max", "maximum"});
    return {.metrics = list_setting(run, "benchmarking.metrics", {"runtime", "energy"}),
            .region_metrics = list_setting(run, "benchmarking.region_metrics", {"runtime", "power"}),
            .by_device = same_ignoring_case(trim(attribute_text(run, "benchmarking.group_by")), "device"),
            .with_mean = wants({"avg", "mean", "average"}) || (!least && !most),
            .with_least = least,
            .with_most = most};
}

Prefix prefix_below(double amount) {
    const auto* const found = std::ranges::find_if(prefixes, [&](Prefix prefix) { return prefix.factor < amount; });
    return found == prefixes.end() ? Prefix{} : *found;
}

Prefix usual_prefix(double amount, std::string_view unit) {
    return unit == "J" || unit == "W" || unit == "B" || unit == "B/s" ? prefix_below(amount) : Prefix{};
}

Prefix prefix_named(std::string_view symbol) {
    const auto* const found = std::ranges::find(prefixes, symbol, &Prefix::symbol);
    return found == prefixes.end() ? Prefix{} : *found;
}

std::optional<SampleRange> sample_range(const Node& group, std::string_view metric) {
    const std::string_view unit = metric.ends_with("power") ? "W" : metric.ends_with("_util") ? "%" : "B";
    if (unit == "B" && !metric.contains("_mem")) return std::nullopt;
    SampleRange range{.unit = unit, .least = HUGE_VAL, .most = -HUGE_VAL};
    double count = 0;
    for (const auto& sensor : group.children) {
        if (!sensor.raw || sensor.raw->values.descriptor.unit != unit) continue;
        if (find_metric(sensor.metrics, metric) == nullptr) continue;
        for (const auto reading : readings_of(sensor.raw->values)) {
            if (std::isnan(reading)) continue;
            range.least = std::min(range.least, reading);
            range.most = std::max(range.most, reading);
            range.mean += (reading - range.mean) / ++count;
        }
    }
    return count > 0 ? std::optional(range) : std::nullopt;
}

} // namespace stint::results
