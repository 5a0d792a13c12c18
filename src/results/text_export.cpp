#include "results/formats.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/numbers.hpp"
#include "results/pipe_table.hpp"
#include "results/report_settings.hpp"
#include "results/utf8.hpp"

#include "core/energy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace stint::results {
namespace {

constexpr std::string_view absent = "-";

// Its columns are those that some row has, and its rows are sorted by their keys.
class Table {
public:
    using Row = std::map<std::string, std::string>;

    void add_column(const std::string& name) {
        if (!std::ranges::contains(columns_, name)) columns_.push_back(name);
    }
    Row& add_row(Words key, Row cells) { return rows_.emplace(std::move(key), std::move(cells))->second; }
    [[nodiscard]] bool empty() const { return rows_.empty(); }

    [[nodiscard]] std::string text() const {
        Words header;
        std::ranges::copy_if(columns_, std::back_inserter(header), [&](const std::string& name) {
            return std::ranges::any_of(rows_, [&](const auto& row) { return row.second.contains(name); });
        });
        std::vector<Words> lines;
        for (const auto& [key, row] : rows_) {
            auto& line = lines.emplace_back();
            for (const auto& name : header) line.emplace_back(row.contains(name) ? row.at(name) : absent);
        }
        return pipe_table(header, lines);
    }

private:
    Words columns_;
    std::multimap<Words, Row> rows_;
};

// What a 1 in that decimal place is worth.
double last_place(int decimals) {
    double scale = 1;
    for (int place = 0; place < decimals; ++place) scale *= 10;
    return 1 / scale;
}

Prefix prefix_for(double amount, std::string_view unit, int decimals) {
    const bool would_read_zero = unit == "s" && amount < last_place(decimals);
    return would_read_zero ? prefix_below(amount) : usual_prefix(amount, unit);
}

std::string amount_cell(double amount, std::string_view unit) {
    if (!std::isfinite(amount)) return std::string(absent);
    const auto [symbol, factor] = prefix_for(amount, unit, 3);
    return fmt("{:.3f} {}{}", amount / factor, symbol, unit);
}

std::string spread_cell(double mean, double deviation, std::string_view unit) {
    if (!std::isfinite(mean)) return std::string(absent);
    const auto [symbol, factor] = prefix_for(mean, unit, 2);
    return fmt("{:.2f} ± {:.2f} {}{}", mean / factor, deviation / factor, symbol, unit);
}

std::string host_table(const Node& run, const ReportSettings& settings) {
    Words metrics{"runtime",   "energy",  "power",      "cpu_power", "cpu_util",
                  "gpu_power", "gpu_mem", "dram_power", "dram_mem"};
    metrics.insert(metrics.end(), settings.metrics.begin(), settings.metrics.end());
    const bool with_range = settings.by_device && (settings.with_least || settings.with_most);
    const std::string mean_label = with_range ? "Avg " : "";

    Table table;
    for (const auto* name : {"Round #", "Host", "Device"}) table.add_column(name);
    for (const auto& id : metrics) {
        for (const auto* label : {mean_label.c_str(), "Min ", "Max "}) table.add_column(label + metric_name(id));
    }
    const auto add = [&](const Node& node, const std::string& round, const std::string& host) {
        const bool is_group = node.level == Level::Group;
        const std::string device = is_group ? node.id : "All";
        auto& row = table.add_row({host, device, round}, {{"Round #", round}, {"Host", host}});
        if (settings.by_device) row["Device"] = device;
        for (const auto& id : metrics) {
            const auto name = metric_name(id);
            if (const auto* metric = find_metric(node.metrics, id); metric && (settings.with_mean || !is_group))
                row[mean_label + name] = amount_cell(amount_of(*metric), metric->descriptor.unit);
            const auto range = is_group && with_range ? sample_range(node, id) : std::nullopt;
            if (range && settings.with_least) row["Min " + name] = amount_cell(range->least, range->unit);
            if (range && settings.with_most) row["Max " + name] = amount_cell(range->most, range->unit);
        }
    };
    for (const auto& round : run.children) {
        add(round, round.id, "All");
        for (const auto& host : round.children) {
            add(host, round.id, host.id);
            if (!settings.by_device) continue;
            for (const auto& group : host.children) add(group, round.id, host.id);
        }
    }
    return table.empty() ? "" : table.text() + '\n';
}

// Absent for a metric that is shown only on request.
std::optional<std::string> usual_region_label(std::string_view id) {
    using Label = std::pair<std::string_view, std::string_view>;
    constexpr auto labels = std::to_array<Label>({{"runtime", "Runtime"},
                                                  {"energy", "Energy"},
                                                  {"power", "Power"},
                                                  {"cpu_util", "CPU Util"},
                                                  {"dram_mem", "RAM Mem Util"},
                                                  {"gpu_mem", "GPU Mem Util"}});
    const auto* const found = std::ranges::find(labels, id, &Label::first);
    if (found == labels.end()) return std::nullopt;
    return std::string(found->second);
}

void add_region(Table& table, const Node& round, const Region& region, const ReportSettings& settings) {
    auto& row = table.add_row({region.id, round.id}, {});
    const auto set = [&](const std::string& column, std::string text) {
        table.add_column(column);
        row[column] = std::move(text);
    };
    set("Round #", round.id);
    set("Function", region.id);
    const auto calls = amount_of(region.calls_per_rank);
    set("Avg Calls / Rank", calls < 1e5 ? fmt("{:g}", calls) : fmt("{:.0f}", calls));
    for (const auto& metric : region.metrics) {
        const auto* all = std::get_if<Statistics>(&metric.content);
        const auto usual = usual_region_label(metric.id);
        if (all == nullptr || (!usual && !std::ranges::contains(settings.region_metrics, metric.id))) continue;
        const auto label = usual.value_or(metric_name(metric.id));
        const auto& unit = metric.descriptor.unit;
        const auto plain = [&](const Number& number) { return as_double(number) * metric.descriptor.magnitude; };
        if (settings.with_mean) set("Avg " + label, spread_cell(plain(all->mean), plain(all->deviation), unit));
        if (settings.with_least) set("Min " + label, amount_cell(plain(all->least), unit));
        if (settings.with_most) set("Max " + label, amount_cell(plain(all->most), unit));
    }
}

std::string region_table(const Node& run, const ReportSettings& settings) {
    Table table;
    for (const auto& round : run.children) {
        if (!round.regions) continue;
        for (const auto& region : *round.regions) add_region(table, round, region, settings);
    }
    return table.empty() ? "" : fmt("Monitored Functions\n\n{}\n", table.text());
}

std::optional<double> total_of(const Node& app, std::string_view id) {
    const auto* metric = find_metric(app.metrics, id);
    const auto* all = metric != nullptr ? std::get_if<Statistics>(&metric->content) : nullptr;
    if (all == nullptr || !std::isfinite(as_double(all->sum))) return std::nullopt;
    return as_double(all->sum) * metric->descriptor.magnitude;
}

// With as many significant figures as decimals, however small it is.
std::string total_text(double amount, int decimals) {
    int zeros = 0;
    while (amount > 0 && amount < last_place(zeros + 1)) ++zeros;
    return fmt("{:.{}f}", amount, decimals + zeros);
}

std::string summary(const Node& app, const Node& run) {
    auto text = fmt("The application has been run {} times.", app.children.size());
    const auto joules = total_of(app, "energy");
    if (!joules) return text;
    text += fmt(" In total, it has used {}{} kWh", has_estimate(run) || has_estimate(app) ? "an estimated " : "",
                total_text(*joules / joules_per_kilowatt_hour, 3));
    if (const auto grams = total_of(app, "co2"))
        text += fmt(", released a total of {} kgCO2e into the atmosphere", total_text(*grams / 1000, 3));
    if (const auto money = total_of(app, "money")) {
        text += fmt(", and you paid {} {} in electricity for it", total_text(*money, 2),
                    printable(attribute_text(run, "post-processing.price_unit")));
    }
    return fmt("Application Summary\n\n{}.", text);
}

} // namespace

std::string text_report(const Node& app, const Node& run) {
    const auto settings = report_settings(run);
    auto text = fmt("PERUN REPORT\n\nApp name: {}\nFirst run: {}\nLast run: {}\n\n\nRUN ID: {}\n\n", printable(app.id),
                    printable(attribute_text(app, "creation_dt")), printable(attribute_text(app, "last_execution_dt")),
                    printable(run.id));
    text += host_table(run, settings) + region_table(run, settings) + summary(app, run);
    const auto notes = split_list(attribute_text(run, attribute::notes), "\n");
    if (!notes.empty()) text += "\n\nNotes\n";
    for (const auto& note : notes) text += "\n- " + printable(note);
    return text;
}

} // namespace stint::results
