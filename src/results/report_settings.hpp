// What the text and bench exports show. The settings are those stored in the run, not the current ones.
#pragma once

#include "results/tree.hpp"

namespace stint::results {

struct ReportSettings {
    Words metrics;
    Words region_metrics;
    bool by_device = false;
    bool with_mean = true;
    bool with_least = false;
    bool with_most = false;
};

ReportSettings report_settings(const Node& run);

struct Prefix {
    std::string_view symbol;
    double factor = 1;
};

// The largest that is strictly below `amount`.
Prefix prefix_below(double amount);
// For joules, watts and bytes that one, and for other units none.
Prefix usual_prefix(double amount, std::string_view unit);
// None, if there is no such symbol.
Prefix prefix_named(std::string_view symbol);

struct SampleRange {
    std::string_view unit;
    double least = 0;
    double mean = 0;
    double most = 0;
};

// Over every sample of the group's sensors that the metric comes from. Only power, load and memory have one.
std::optional<SampleRange> sample_range(const Node& group, std::string_view metric);

} // namespace stint::results
