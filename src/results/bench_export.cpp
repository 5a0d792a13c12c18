// The custom format of github-action-benchmark.
#include "results/exports.hpp"
#include "results/formats.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/numbers.hpp"
#include "results/report_settings.hpp"

#include "core/text.hpp"
#include "results/json.hpp"
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace stint::results {
namespace {

struct Entry {
    std::string name;
    std::string unit;
    double value = 0;
    std::optional<double> range;
};

Prefix chosen_prefix(const Node& run, const Entry& entry) {
    using Setting = std::pair<std::string_view, std::string_view>;
    constexpr auto settings =
        std::to_array<Setting>({{"J", "joule"}, {"s", "second"}, {"%", "percent"}, {"W", "watt"}, {"B", "byte"}});
    const auto* const found = std::ranges::find(settings, entry.unit, &Setting::first);
    if (found == settings.end()) return usual_prefix(entry.value, entry.unit);
    return prefix_named(attribute_text(run, fmt("benchmarking.units.{}", found->second)));
}

Json entry_json(const Node& run, const Entry& entry) {
    const auto prefix = chosen_prefix(run, entry);
    Json object{{"name", entry.name},
                {"unit", std::string(prefix.symbol) + entry.unit},
                {"value", entry.value / prefix.factor}};
    if (entry.range) object["range"] = *entry.range / prefix.factor;
    return object;
}

void add_devices(std::vector<Entry>& entries, const std::string& lead, const Node& host,
                 const ReportSettings& settings) {
    for (const auto& group : host.children) {
        for (const auto& metric : settings.metrics) {
            const auto range = sample_range(group, metric);
            if (!range) continue;
            const auto add = [&](std::string_view statistic, double value) {
                entries.push_back({fmt("{} - {}/{} {} ({})", lead, host.id, group.id, metric_name(metric), statistic),
                                   std::string(range->unit), value});
            };
            if (settings.with_mean) add("avg", range->mean);
            if (settings.with_least) add("min", range->least);
            if (settings.with_most) add("max", range->most);
        }
    }
}

void add_regions(std::vector<Entry>& entries, const Node& run, const Words& chosen) {
    std::map<std::string, std::size_t> places;
    std::map<std::size_t, std::vector<double>> means_by_place;
    for (const auto& round : run.children) {
        if (!round.regions) continue;
        for (const auto& region : *round.regions) {
            for (const auto& metric : region.metrics) {
                if (!std::ranges::contains(chosen, metric.id)) continue;
                const auto name = fmt("{}_{} - {}", region.id, run.id, metric_name(metric.id));
                const auto [place, is_new] = places.try_emplace(name, entries.size());
                if (is_new) entries.push_back({name, metric.descriptor.unit});
                means_by_place[place->second].push_back(amount_of(metric));
            }
        }
    }
    for (const auto& [place, means] : means_by_place) {
        auto& entry = entries[place];
        const auto rounds = static_cast<double>(means.size());
        entry.value = std::accumulate(means.begin(), means.end(), 0.0) / rounds;
        double squares = 0;
        for (const auto mean : means) squares += (mean - entry.value) * (mean - entry.value);
        if (means.size() > 1) entry.range = std::sqrt(squares / rounds);
    }
}

} // namespace

std::string bench_report(const Node& app, const Node& run) {
    const auto settings = report_settings(run);
    const auto lead = fmt("{}_{}", app.id, run.id);
    std::vector<Entry> entries;
    for (const auto& metric : run.metrics) {
        if (!std::ranges::contains(settings.metrics, metric.id)) continue;
        entries.push_back({fmt("{} - {}", lead, metric_name(metric.id)), metric.descriptor.unit, amount_of(metric)});
        if (const auto* all = std::get_if<Statistics>(&metric.content))
            entries.back().range = as_double(all->deviation) * metric.descriptor.magnitude;
    }
    if (settings.by_device && (settings.with_least || settings.with_most)) {
        for (const auto& round : run.children) {
            for (const auto& host : round.children) add_devices(entries, lead, host, settings);
        }
    }
    add_regions(entries, run, settings.region_metrics);

    auto list = Json::array();
    for (const auto& entry : entries) list.push_back(entry_json(run, entry));
    return std::string(trim(json_lines(list, {4}))); // perun ends it with no newline
}

} // namespace stint::results
