// Byte for byte as perun writes it. That takes Python's spacing and its NaN, which is no JSON, so the library writes
// only the strings.
#include "results/exports.hpp"
#include "results/json.hpp"
#include "results/numbers.hpp"
#include "results/utf8.hpp"

namespace stint::results {
namespace {

class PerunJson {
public:
    std::string take() { return std::move(text_); }

    void write(const Node& node) {
        put(R"({"id": )", node.id);
        put(R"(, "type": )", std::int64_t{std::to_underlying(node.level)});
        each(R"(, "metadata": {)", node.attributes, "}", [&](const auto& entry) { member(entry.first, entry.second); });
        each(R"(, "metrics": {)", node.metrics, "}", [&](const Metric& metric) { member(metric.id, metric); });
        if (!node.regions || node.regions->empty()) text_ += R"(, "regions": null)";
        else each(R"(, "regions": {)", *node.regions, "}", [&](const Region& region) { member(region.id, region); });
        text_ += R"(, "deviceType": )" + (node.device.empty() ? "null" : json_line(node.device));
        each(R"(, "processed": true, "nodes": [{)", node.children, "}]",
             [&](const Node& child) { member(child.id, child); });
        if (node.raw) put(R"(, "raw_data": )", *node.raw);
        text_ += '}';
    }

private:
    void put(std::string_view lead, const auto& value) {
        text_ += lead;
        write(value);
    }
    void member(std::string_view key, const auto& value) { put(json_line(key) + ": ", value); }

    void each(std::string_view opening, const auto& items, std::string_view closing, const auto& write_item) {
        text_ += opening;
        std::string_view separator;
        for (const auto& item : items) {
            text_ += std::exchange(separator, ", ");
            write_item(item);
        }
        text_ += closing;
    }

    void write(const std::string& text) { text_ += json_line(text); }
    void write(std::floating_point auto number) { append_json_number(text_, number); }
    void write(std::integral auto number) { text_ += std::to_string(number); }
    template <class... Types> void write(const std::variant<Types...>& any) {
        std::visit([this](const auto& held) { this->write(held); }, any);
    }
    template <class Item> void write(const std::vector<Item>& items) {
        each("[", items, "]", [this](const Item& item) { this->write(item); });
    }

    void write(const Descriptor& descriptor) {
        put(R"({"unit": )", descriptor.unit);
        put(R"(, "mag": )", descriptor.magnitude);
        put(R"(, "dtype": )", std::string(type_name(descriptor.type)));
        put(R"(, "min": )", cast_to(descriptor.type, descriptor.least));
        put(R"(, "max": )", cast_to(descriptor.type, descriptor.most));
        put(R"(, "fill": )", cast_to(descriptor.type, descriptor.fill));
        text_ += '}';
    }

    void write(const Metric& metric) {
        put(R"({"type": )", metric.id);
        if (const auto* value = std::get_if<Value>(&metric.content)) {
            put(R"(, "value": )", value->amount);
            put(R"(, "metric_md": )", metric.descriptor);
            put(R"(, "agg": )", value->aggregate);
        } else {
            const auto& all = std::get<Statistics>(metric.content);
            put(R"(, "metric_md": )", metric.descriptor);
            put(R"(, "sum": )", all.sum);
            put(R"(, "mean": )", all.mean);
            put(R"(, "std": )", all.deviation);
            put(R"(, "max": )", all.most);
            put(R"(, "min": )", all.least);
        }
        text_ += '}';
    }

    void write(const Region& region) {
        put(R"({"id": )", region.id);
        each(R"(, "raw_data": {)", region.calls, "}",
             [&](const auto& entry) { member(std::to_string(entry.first), entry.second); });
        put(R"(, "runs_per_rank": )", region.calls_per_rank);
        put(R"(, "metrics": )", region.metrics);
        text_ += '}';
    }

    void write(const RawData& raw) {
        put(R"({"timesteps": )", raw.times.values);
        put(R"(, "values": )", raw.values.values);
        put(R"(, "t_md": )", raw.times.descriptor);
        put(R"(, "v_md": )", raw.values.descriptor);
        if (raw.counter) {
            put(R"(, "alt_values": )", raw.counter->values);
            put(R"(, "alt_v_md": )", raw.counter->descriptor);
        } else {
            text_ += R"(, "alt_values": null, "alt_v_md": null)";
        }
        text_ += '}';
    }

    std::string text_;
};

} // namespace

std::string to_json(const Node& node) {
    PerunJson writer;
    writer.write(node);
    return writer.take();
}

} // namespace stint::results
