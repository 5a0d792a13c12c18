#include "report/hdf5_reader.hpp"

#include "report/damage_guard.hpp"
#include "report/hdf5_input.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/numbers.hpp"

#include <algorithm>

namespace stint::report {
namespace {

using namespace results;
using hdf5::Object;

Result<Descriptor> read_descriptor(const Object& object) {
    const auto name = TRY(object.text("dtype"));
    const auto type = parse_type(name);
    if (!type) return object.flaw(fmt("has the unknown number type '{}'", name));
    Descriptor descriptor{.type = *type};
    descriptor.unit = TRY(object.text("unit"));
    descriptor.magnitude = as_double(TRY(object.number("mag", NumberType::Float64)));
    descriptor.least = TRY(object.number("valid_min", *type));
    descriptor.most = TRY(object.number("valid_max", *type));
    descriptor.fill = TRY(object.number("fill", *type));
    return descriptor;
}

Result<Metric> read_metric(const Object& group) {
    Metric metric;
    metric.id = TRY(group.text("type"));
    metric.descriptor = TRY(read_descriptor(group));
    const auto type = metric.descriptor.type;
    if (group.has_attribute("value")) {
        const auto amount = TRY(group.number("value", type));
        metric.content = Value{amount, TRY(group.text("agg_type"))};
        return metric;
    }
    Statistics all{TRY(group.number("sum", type)), TRY(group.number("mean", type)), TRY(group.number("std", type)),
                   TRY(group.number("min", type)), TRY(group.number("max", type))};
    if (group.has_attribute(hdf5::count_attribute))
        all.count = std::get<std::uint64_t>(TRY(group.number(hdf5::count_attribute, NumberType::Uint64)));
    metric.content = all;
    return metric;
}

// Reads each member of the subgroup `name`.
template <class Item, class Reader>
Result<std::vector<Item>> read_each(const Object& owner, const std::string& name, const Reader& read) {
    const auto group = TRY(owner.child(name));
    const auto names = TRY(group.child_names());
    std::vector<Item> items;
    for (const auto& member : names) {
        const auto object = TRY(group.child(member));
        items.push_back(TRY(read(object, member)));
    }
    return items;
}

Result<std::vector<Metric>> read_metrics(const Object& owner) {
    return read_each<Metric>(owner, "metrics", [](const Object& group, const auto&) { return read_metric(group); });
}

Result<Series> read_series(const Object& raw, const std::string& name) {
    const auto dataset = TRY(raw.child(name));
    auto descriptor = TRY(read_descriptor(dataset));
    auto values = TRY(dataset.numbers());
    return Series{std::move(descriptor), std::move(values)};
}

Result<RawData> read_raw_data(const Object& sensor) {
    const auto group = TRY(sensor.child("raw_data"));
    RawData raw;
    raw.times = TRY(read_series(group, "timesteps"));
    raw.values = TRY(read_series(group, "values"));
    if (TRY(group.has_child("alt_values"))) raw.counter = TRY(read_series(group, "alt_values"));
    if (count_of(raw.times.values) != count_of(raw.values.values)) return group.flaw("has not one value for each time");
    return raw;
}

Result<Region> read_region(const Object& group, const std::string& name) {
    using Calls = std::pair<std::uint32_t, Numbers>;
    const auto read_calls = [](const Object& dataset, const std::string& rank) -> Result<Calls> {
        const auto number = parse_number<std::uint32_t>(rank);
        if (!number) return dataset.flaw("is not named after a rank");
        return Calls{*number, TRY(dataset.numbers())};
    };
    Region region{.id = name};
    const auto count = TRY(group.child("N_RUNS"));
    region.calls_per_rank = TRY(read_metric(count));
    region.metrics = TRY(read_metrics(group));
    for (auto& calls : TRY(read_each<Calls>(group, "raw_data", read_calls))) region.calls.insert(std::move(calls));
    return region;
}

// Each level holds only the next, which also puts an end to links that run in a circle.
Result<Node> begin_node(const Object& group, const std::string& id, Level level) {
    const auto type = as_double(TRY(group.number("type", NumberType::Int64)));
    if (type != std::to_underlying(level) || level > Level::Sensor) return group.flaw("is out of place");
    return Node{.id = id, .level = level};
}

// All but the children.
Result<Node> read_own_parts(const Object& group, const std::string& id, Level level) {
    auto node = TRY(begin_node(group, id, level));
    for (const auto& name : TRY(group.attribute_names())) {
        if (name == "device_type") node.device = TRY(group.text("device_type"));
        else if (name != "type") node.attributes.emplace(name, TRY(group.attribute(name)));
    }
    node.metrics = TRY(read_metrics(group));
    if (TRY(group.has_child("raw_data"))) node.raw = TRY(read_raw_data(group));
    if (TRY(group.has_child("regions"))) node.regions = TRY(read_each<Region>(group, "regions", read_region));
    return node;
}

Result<Node> read_node(const Object& group, const std::string& id, Level level) {
    auto node = TRY(read_own_parts(group, id, level));
    const auto below = static_cast<Level>(std::to_underlying(level) + 1);
    const auto read_child = [&](const Object& child, const std::string& name) { return read_node(child, name, below); };
    node.children = TRY(read_each<Node>(group, "nodes", read_child));
    return node;
}

Result<Node> read_run_labels(const Object& group, const std::string& id, const Words& names) {
    auto run = TRY(begin_node(group, id, Level::Run));
    for (const auto& name : names) {
        if (group.has_attribute(name.c_str())) run.attributes.emplace(name, TRY(group.text(name.c_str())));
    }
    return run;
}

Result<Node> read_run_outline(const Object& group, const std::string& id, Outline outline) {
    const Words labels{"execution_dt", std::string(attribute::run_key), std::string(attribute::energy_source)};
    auto run = TRY(read_run_labels(group, id, labels));
    const auto read_round = [&](const Object& child, const std::string& name) -> Result<Node> {
        auto round = TRY(begin_node(child, name, Level::Round));
        if (outline == Outline::WithMetrics) round.metrics = TRY(read_metrics(child));
        return round;
    };
    run.children = TRY(read_each<Node>(group, "nodes", read_round));
    return run;
}

template <class Reader> Result<Node> read_app(const std::string& path, const Reader& read) {
    const DamageGuard guard(path);
    hdf5::Input input;
    const auto root = TRY(input.open_root(path));
    const auto names = TRY(root.child_names());
    if (names.size() != 1) return root.flaw(fmt("has {} entries instead of one app", names.size()));
    const auto app = TRY(root.child(names.front()));
    return read(app, names.front());
}

} // namespace

Result<Node> read_hdf5(const std::string& path) {
    return read_app(path, [](const Object& group, const std::string& id) { return read_node(group, id, Level::App); });
}

Result<Node> read_hdf5_run(const std::string& path, const std::optional<std::string>& run_id) {
    return read_app(path, [&](const Object& group, const std::string& id) -> Result<Node> {
        auto app = TRY(read_own_parts(group, id, Level::App));
        const auto read_date = [](const Object& run, const std::string& name) {
            return read_run_labels(run, name, {"execution_dt"});
        };
        app.children = TRY(read_each<Node>(group, "nodes", read_date));
        const auto* chosen = run_id ? find_child(app, *run_id) : latest_run(app);
        const auto runs = TRY(group.child("nodes"));
        for (auto& run : app.children) {
            if (&run != chosen) continue;
            const auto whole = TRY(runs.child(run.id));
            run = TRY(read_node(whole, run.id, Level::Run));
        }
        return app;
    });
}

Result<Node> read_hdf5_outline(const std::string& path, Outline outline) {
    const auto read_run = [&](const Object& run, const std::string& id) { return read_run_outline(run, id, outline); };
    return read_app(path, [&](const Object& group, const std::string& id) -> Result<Node> {
        auto app = TRY(read_own_parts(group, id, Level::App));
        app.children = TRY(read_each<Node>(group, "nodes", read_run));
        return app;
    });
}

} // namespace stint::report
