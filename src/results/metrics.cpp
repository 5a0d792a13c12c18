#include "results/metrics.hpp"

#include "results/lookup.hpp"
#include "results/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace stint::results {
namespace {

struct Kind {
    std::string_view ending; // of the id
    std::string_view unit;
    NumberType type = NumberType::Float32;
    std::string_view aggregate = "sum";
};

constexpr auto kinds = std::to_array<Kind>({
    {"runtime", "s", NumberType::Float64, "max"},
    {"energy", "J", NumberType::Float64},
    {"power", "W"},
    {"_util", "%", NumberType::Float32, "mean"},
    {"_mem", "B", NumberType::Uint64},
    {"_memory", "B", NumberType::Uint64},
    {"_read", "B", NumberType::Uint64},
    {"_write", "B", NumberType::Uint64},
    {"_clock", "Hz", NumberType::Float32, "mean"},
    {"co2", "g"},
});

Kind kind_of(std::string_view id) {
    const auto* const found = std::ranges::find_if(kinds, [&](const Kind& kind) { return id.ends_with(kind.ending); });
    return found == kinds.end() ? Kind{} : *found;
}

Descriptor describe_metric(std::string_view id) {
    const auto kind = kind_of(id);
    auto descriptor = describe(kind.unit, kind.type);
    if (id == "co2" || id == "money") descriptor.fill = 0.0;
    return descriptor;
}

Statistics statistics_of(std::span<const double> amounts, NumberType type) {
    const auto count = static_cast<double>(amounts.size());
    const auto sum = std::accumulate(amounts.begin(), amounts.end(), 0.0);
    const auto mean = sum / count;
    double squares = 0;
    for (const auto amount : amounts) squares += (amount - mean) * (amount - mean);
    const auto [least, most] = std::ranges::minmax(amounts);
    return {cast_to(type, sum),   cast_to(type, mean), cast_to(type, std::sqrt(squares / count)),
            cast_to(type, least), cast_to(type, most), amounts.size()};
}

const Statistics* counted_statistics(const Metric* metric) {
    const auto* all = metric != nullptr ? std::get_if<Statistics>(&metric->content) : nullptr;
    return all != nullptr && all->count > 0 ? all : nullptr;
}

Statistics pooled(const Statistics& one, const Statistics& other, NumberType type) {
    const auto count = one.count + other.count;
    const auto sum = as_double(one.sum) + as_double(other.sum);
    const auto mean = sum / static_cast<double>(count);
    double squares = 0;
    for (const auto* part : {&one, &other}) {
        const auto own_count = static_cast<double>(part->count);
        const auto offset = as_double(part->sum) / own_count - mean;
        squares += own_count * (std::pow(as_double(part->deviation), 2) + offset * offset);
    }
    return {cast_to(type, sum),
            cast_to(type, mean),
            cast_to(type, std::sqrt(squares / static_cast<double>(count))),
            std::min(one.least, other.least),
            std::max(one.most, other.most),
            count};
}

void put(Node& node, Metric metric) {
    const auto found = std::ranges::find(node.metrics, metric.id, &Metric::id);
    if (found == node.metrics.end()) node.metrics.push_back(std::move(metric));
    else *found = std::move(metric);
}

// One metric of several nodes.
struct MetricColumn {
    Metric model;
    std::vector<double> amounts; // in the model's magnitude
};

std::vector<MetricColumn> columns_of(const std::vector<const Node*>& nodes) {
    std::vector<MetricColumn> columns;
    const auto column_of = [&](const Metric& metric) {
        return std::ranges::find_if(columns, [&](const MetricColumn& column) { return column.model.id == metric.id; });
    };
    const auto each_value = [&](const auto& visit) {
        for (const auto* node : nodes) {
            for (const auto& metric : node->metrics) {
                if (std::holds_alternative<Value>(metric.content)) visit(metric);
            }
        }
    };
    each_value([&](const Metric& metric) {
        if (const auto column = column_of(metric); column != columns.end()) column->model = metric;
        else columns.push_back({metric, {}});
    });
    each_value([&](const Metric& metric) {
        auto& [model, amounts] = *column_of(metric);
        if (metric.descriptor.unit != model.descriptor.unit) return;
        if (metric.descriptor.type != model.descriptor.type)
            model.descriptor = describe(model.descriptor.unit, NumberType::Float64, model.descriptor.magnitude);
        amounts.push_back(amount_of(metric) / model.descriptor.magnitude);
    });
    return columns;
}

bool has_energy(const Node& node) {
    return find_metric(node.metrics, "energy") != nullptr ||
           (node.level == Level::Run && std::ranges::any_of(node.children, has_energy));
}

void combine_sources(Node& node, const std::vector<const Node*>& parts) {
    bool labelled = false;
    bool measured = false;
    bool estimated = false;
    for (const auto* part : parts) {
        const auto source = attribute_text(*part, attribute::energy_source);
        // perun does not estimate, and so does not label.
        if (source.empty() && !has_energy(*part)) continue;
        labelled |= !source.empty();
        measured |= source != "estimated";
        estimated |= has_estimate(*part);
    }
    if (!labelled) return;
    node.attributes[std::string(attribute::energy_source)] = !estimated ? "measured" : measured ? "mixed" : "estimated";
}

} // namespace

Descriptor describe(std::string_view unit, NumberType type, double magnitude) {
    const auto largest = cast_to(type, type == NumberType::Float32 ? double{std::numeric_limits<float>::max()}
                                                                   : std::numeric_limits<double>::max());
    const bool is_unsigned = std::holds_alternative<std::uint64_t>(largest);
    return {.unit = std::string(unit),
            .magnitude = magnitude,
            .type = type,
            .least = cast_to(type, 0.0),
            .most = unit == "%" ? cast_to(type, 100.0) : largest,
            .fill = is_unsigned ? largest : cast_to(type, -1.0)};
}

Metric make_metric(std::string_view id, double amount) {
    const auto kind = kind_of(id);
    return {std::string(id), describe_metric(id), Value{cast_to(kind.type, amount), std::string(kind.aggregate)}};
}

Metric make_statistics(std::string_view id, std::span<const double> amounts) {
    return {std::string(id), describe_metric(id), statistics_of(amounts, kind_of(id).type)};
}

std::string metric_name(std::string_view id) { return uppercase(id == "other_memory" ? "other_mem" : id); }

double amount_of(const Metric& metric) {
    const auto* value = std::get_if<Value>(&metric.content);
    return as_double(value != nullptr ? value->amount : std::get<Statistics>(metric.content).mean) *
           metric.descriptor.magnitude;
}

const Metric* find_metric(std::span<const Metric> metrics, std::string_view id) {
    const auto found = std::ranges::find(metrics, id, &Metric::id);
    return found == metrics.end() ? nullptr : &*found;
}

std::optional<double> amount_of(std::span<const Metric> metrics, std::string_view id) {
    const auto* metric = find_metric(metrics, id);
    if (metric == nullptr) return std::nullopt;
    return amount_of(*metric);
}

void set_metric(Node& node, std::string_view id, double amount) { put(node, make_metric(id, amount)); }

void combine_children(Node& node) {
    std::vector<const Node*> parts;
    for (const auto& child : node.children) {
        if (child.device != "socket" && child.device != "sysio" && child.device != "other") parts.push_back(&child);
    }
    for (auto& [metric, amounts] : columns_of(parts)) {
        auto& [amount, aggregate] = std::get<Value>(metric.content);
        const auto all = statistics_of(amounts, metric.descriptor.type);
        amount = aggregate == "mean"  ? all.mean
                 : aggregate == "max" ? all.most
                 : aggregate == "min" ? all.least
                                      : all.sum;
        put(node, std::move(metric));
    }
    combine_sources(node, parts);
}

void summarise_rounds(Node& node) {
    std::vector<const Node*> children;
    std::vector<const Node*> rounds;
    for (const auto& child : node.children) {
        children.push_back(&child);
        if (node.level == Level::Run) rounds.push_back(&child);
        else
            for (const auto& round : child.children) rounds.push_back(&round);
    }
    node.metrics.clear();
    for (auto& [metric, amounts] : columns_of(rounds)) {
        metric.content = statistics_of(amounts, metric.descriptor.type);
        node.metrics.push_back(std::move(metric));
    }
    combine_sources(node, children);
}

bool can_pool(const Node& app, const Node& run) {
    std::uint64_t rounds = 0;
    for (const auto& earlier : app.children) rounds += earlier.children.size();
    const auto* times = counted_statistics(find_metric(app.metrics, "runtime"));
    const auto fits = [&](const Metric& added) {
        if (counted_statistics(&added) == nullptr) return false;
        const auto* old = find_metric(app.metrics, added.id);
        const auto scale = [](const Descriptor& of) { return std::tie(of.unit, of.magnitude, of.type); };
        return old == nullptr ||
               (counted_statistics(old) != nullptr && scale(old->descriptor) == scale(added.descriptor));
    };
    return times != nullptr && times->count == rounds && std::ranges::all_of(run.metrics, fits);
}

void pool_statistics(Node& app, const Node& run) {
    combine_sources(app, {&app, &run});
    for (auto metric : run.metrics) {
        if (const auto* old = counted_statistics(find_metric(app.metrics, metric.id)))
            metric.content = pooled(*old, std::get<Statistics>(metric.content), metric.descriptor.type);
        put(app, std::move(metric));
    }
}

} // namespace stint::results
