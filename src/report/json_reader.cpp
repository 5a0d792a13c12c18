#include "report/json_reader.hpp"

#include "results/metrics.hpp"
#include "results/numbers.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace stint::report {
namespace {

using namespace results;
using results::Node; // not a cluster's
using Json = nlohmann::json;

// A result tree is about twenty deep.
constexpr int deepest = 64;
constexpr auto non_finite = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});

// Python writes NaN and Infinity bare, which is not JSON. This puts them in quotes.
Result<std::string> strict_json(std::string_view text) {
    std::string strict;
    strict.reserve(text.size());
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"') {
            in_string = !in_string;
        } else if (in_string) {
            if (letter == '\\' && at + 1 < text.size()) strict += text[at++];
        } else if (letter == '[' || letter == '{') {
            if (++depth > deepest) return fail(Fault::Input, "it is nested too deeply");
        } else if (letter == ']' || letter == '}') {
            depth = std::max(depth - 1, 0);
        } else if (letter == 'N' || letter == 'I' || letter == '-') {
            const auto* const word =
                std::ranges::find_if(non_finite, [&](auto name) { return text.substr(at).starts_with(name); });
            if (word != non_finite.end()) {
                strict += fmt("\"{}\"", *word);
                at += word->size() - 1;
                continue;
            }
        }
        strict += text[at];
    }
    return strict;
}

// Like the library's own accessors, these throw its exceptions at a value of the wrong kind.
const Json::object_t& members(const Json& json) { return json.get_ref<const Json::object_t&>(); }
const Json::array_t& elements(const Json& json) { return json.get_ref<const Json::array_t&>(); }
const std::string& text_of(const Json& json) { return json.get_ref<const std::string&>(); }

bool has(const Json& json, const char* key) { return json.contains(key) && !json.at(key).is_null(); }

Number number_of(const Json& json, NumberType type) {
    if (json.is_number_unsigned()) return cast_to(type, json.get<std::uint64_t>());
    if (json.is_number_integer()) return cast_to(type, json.get<std::int64_t>());
    if (json.is_string() && std::ranges::contains(non_finite, text_of(json)))
        return cast_to(type, parse_number<double>(text_of(json)).value_or(0));
    return cast_to(type, json.get<double>());
}

Numbers numbers_of(const Json& json, NumberType type) {
    auto numbers = no_numbers(type);
    const auto fill = [&]<class Type>(std::vector<Type>& all) {
        all.reserve(json.size());
        for (const auto& element : elements(json))
            all.push_back(std::visit([](auto wide) { return static_cast<Type>(wide); }, number_of(element, type)));
    };
    std::visit(fill, numbers);
    return numbers;
}

Result<Descriptor> descriptor_of(const Json& json) {
    const auto& name = text_of(json.at("dtype"));
    const auto type = parse_type(name);
    if (!type) return fail(Fault::Input, fmt("it has the unknown number type '{}'", name));
    return Descriptor{
        text_of(json.at("unit")),         json.at("mag").get<double>(),     *type,
        number_of(json.at("min"), *type), number_of(json.at("max"), *type), number_of(json.at("fill"), *type)};
}

Result<Metric> metric_of(const Json& json) {
    Metric metric{.id = text_of(json.at("type"))};
    metric.descriptor = TRY(descriptor_of(json.at("metric_md")));
    const auto number = [&](const char* key) { return number_of(json.at(key), metric.descriptor.type); };
    if (json.contains("value")) metric.content = Value{number("value"), text_of(json.at("agg"))};
    else metric.content = Statistics{number("sum"), number("mean"), number("std"), number("min"), number("max")};
    return metric;
}

Result<Series> series_of(const Json& values, const Json& description) {
    const auto descriptor = TRY(descriptor_of(description));
    return Series{descriptor, numbers_of(values, descriptor.type)};
}

Result<RawData> raw_data_of(const Json& json) {
    RawData raw;
    raw.times = TRY(series_of(json.at("timesteps"), json.at("t_md")));
    raw.values = TRY(series_of(json.at("values"), json.at("v_md")));
    if (has(json, "alt_values")) raw.counter = TRY(series_of(json.at("alt_values"), json.at("alt_v_md")));
    if (count_of(raw.times.values) != count_of(raw.values.values))
        return fail(Fault::Input, "a sensor has not one value for each time");
    return raw;
}

// The file does not say which type they had, so they get the narrowest that loses nothing.
Numbers calls_of(const Json& json) {
    auto wide = numbers_of(json, NumberType::Float64);
    const auto is_narrow = [](double time) { return static_cast<double>(static_cast<float>(time)) == time; };
    if (std::ranges::all_of(std::get<std::vector<double>>(wide), is_narrow))
        return numbers_of(json, NumberType::Float32);
    return wide;
}

Result<Region> region_of(const std::string& name, const Json& json) {
    Region region{.id = name};
    region.calls_per_rank = TRY(metric_of(json.at("runs_per_rank")));
    for (const auto& metric : elements(json.at("metrics"))) region.metrics.push_back(TRY(metric_of(metric)));
    for (const auto& [rank, calls] : members(json.at("raw_data"))) {
        const auto number = parse_number<std::uint32_t>(rank);
        if (!number) return fail(Fault::Input, fmt("'{}' is not a rank", rank));
        region.calls.emplace(*number, calls_of(calls));
    }
    return region;
}

Attribute attribute_of(const Json& json) {
    if (json.is_string()) return text_of(json);
    if (json.is_array() && std::ranges::all_of(elements(json), &Json::is_number_integer))
        return json.get<std::vector<std::int64_t>>();
    return json.is_null() ? "" : json.dump();
}

Result<Node> node_of(const std::string& id, const Json& json, Level level) {
    if (json.at("type").get<double>() != std::to_underlying(level) || level > Level::Sensor)
        return fail(Fault::Input, fmt("its node '{}' is out of place", id));
    Node node{.id = id, .level = level, .device = has(json, "deviceType") ? text_of(json.at("deviceType")) : ""};
    for (const auto& [name, value] : members(json.at("metadata"))) node.attributes.emplace(name, attribute_of(value));
    for (const auto& [name, metric] : members(json.at("metrics"))) node.metrics.push_back(TRY(metric_of(metric)));
    if (has(json, "raw_data")) node.raw = TRY(raw_data_of(json.at("raw_data")));
    if (has(json, "regions")) {
        auto& regions = node.regions.emplace();
        for (const auto& [name, region] : members(json.at("regions"))) regions.push_back(TRY(region_of(name, region)));
    }
    // perun wraps them in a list, which its own reader does not expect.
    const auto& nodes = json.at("nodes");
    for (const auto& [name, child] : members(nodes.is_array() ? nodes.at(0) : nodes))
        node.children.push_back(TRY(node_of(name, child, static_cast<Level>(std::to_underlying(level) + 1))));
    return node;
}

} // namespace

Result<Node> parse_json(std::string_view text, Level level) {
    try {
        const auto json = Json::parse(TRY(strict_json(text)));
        if (json.is_array()) return fail(Fault::Input, "it holds a list, as a bench export does, and not a tree");
        return node_of(text_of(json.at("id")), json, level);
    } catch (const Json::parse_error& error) {
        return fail(Fault::Input, fmt("it stops being JSON near byte {}", error.byte));
    } catch (const Json::exception& error) {
        const auto [label, reason] = cut(error.what(), ']');
        return fail(Fault::Input, std::string(trim(reason.value_or(label))));
    }
}

} // namespace stint::report
