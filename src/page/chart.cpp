#include "page/chart.hpp"

#include "core/energy.hpp"
#include "core/money_text.hpp"
#include "page/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace stint::report {
namespace {

// Fine enough that whole coordinates do, on any screen.
constexpr int width = 4000;
constexpr int height = 600;

struct Unit {
    double size = 1;
    std::string_view name;
    std::string_view sign; // comes before the number
};

struct Axis {
    double end = 1;
    double step = 1;
    Unit unit;

    [[nodiscard]] int ticks() const { return static_cast<int>(std::fmin(end / step + 1e-6, 10)); }
    [[nodiscard]] double share(double value) const { return std::fmin(std::fmax(value / end, 0), 1); }
    [[nodiscard]] std::string label(int tick) const {
        return tick == 0 ? "0" : fmt("{}{:g}{}", unit.sign, tick * step / unit.size, unit.name);
    }
};

// The least 1, 2 or 5 times a power of ten that is not below `amount`.
double round_step(double amount) {
    const auto decade = std::pow(10, std::floor(std::log10(amount)));
    return decade * (amount <= decade ? 1 : amount <= 2 * decade ? 2 : amount <= 5 * decade ? 5 : 10);
}

Unit unit_for(double amount, std::span<const Unit> ascending) {
    auto chosen = ascending.front();
    for (const auto& unit : ascending) {
        if (unit.size <= amount) chosen = unit;
    }
    return chosen;
}

std::vector<Unit> units_of(Scale scale) {
    switch (scale) {
    case Scale::Watts: return {{1e-3, " mW"}, {1, " W"}, {1e3, " kW"}};
    case Scale::WattHours: return {{1e-6, " µWh"}, {1e-3, " mWh"}, {1, " Wh"}, {1e3, " kWh"}, {1e6, " MWh"}};
    case Scale::Dollars: return {{0.01, "¢"}, {1, "", "$"}, {1e3, "k", "$"}, {1e6, "M", "$"}};
    case Scale::Hours: return {{1.0 / 3600, " s"}, {1.0 / 60, " min"}, {1, " h"}};
    default: return {{0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}};
    }
}

Axis value_axis(Scale scale, double peak) {
    if (scale == Scale::Share) return {1, 0.25, {0.01, "%"}};
    const auto unit = unit_for(peak, units_of(scale));
    const auto top = std::max(peak / unit.size, 1.0);
    const auto step = round_step(top / 5);
    return {std::ceil(top / step) * step * unit.size, step * unit.size, unit};
}

Axis time_axis(double end) {
    constexpr auto units =
        std::to_array<Unit>({{1e-6, " µs"}, {1e-3, " ms"}, {1, " s"}, {60, " min"}, {3600, " h"}, {86'400, " d"}});
    constexpr std::array<double, 14> on_the_clock{15,   30,   60,   120,    300,    600,    900,
                                                  1800, 3600, 7200, 10'800, 21'600, 43'200, 86'400};
    const auto least = end / 7;
    const auto* const found = std::ranges::lower_bound(on_the_clock, least);
    const auto step = least <= 10                   ? round_step(least)
                      : found != on_the_clock.end() ? *found
                                                    : round_step(least / 86'400) * 86'400;
    return {end, step, unit_for(end >= 1 ? std::max(step, 1.0) : step, units)};
}

std::string amount_text(Scale scale, double amount) {
    switch (scale) {
    case Scale::Watts: return with_prefix(amount, "W");
    case Scale::WattHours: return with_prefix(amount, "Wh");
    case Scale::Dollars: return cost_text(Money::dollars(amount));
    case Scale::Hours: return hours_text(amount) + " h";
    case Scale::Share: return percent_text(amount);
    default: return bytes_text(amount);
    }
}

std::string figure_html(std::string_view title, std::string_view legend, std::string_view drawing,
                        std::string_view labels) {
    return fmt(
        R"(<figure><figcaption><b>{0}</b>{1}</figcaption><div class="plot">)"
        R"(<svg viewBox="0 0 {2} {3}" preserveAspectRatio="none" role="img" aria-label="{0} over time">{4}</svg>)"
        "{5}</div></figure>\n",
        title, legend, width, height, drawing, labels);
}

std::string across_label(double share, std::string_view text) {
    return fmt(R"(<span class="x" style="left:{:.4g}%">{}</span>)", 100 * share, text);
}

class Plot {
public:
    Plot(Axis across, Axis up) : across_(across), up_(up) {}

    [[nodiscard]] long x(double time) const { return std::lround(across_.share(time) * width); }
    [[nodiscard]] long y(double value) const { return std::lround((1 - up_.share(value)) * height); }

    [[nodiscard]] std::string curve(const Curve& curve, std::size_t most_slices) const {
        const auto slices = thin(*curve.trace, most_slices);
        Paths paths;
        double from = 0;
        const auto is_gap = [](const Slice& slice) { return std::isnan(slice.mean); };
        for (const auto stretch :
             slices | std::views::chunk_by([&](auto& a, auto& b) { return is_gap(a) == is_gap(b); })) {
            if (!is_gap(stretch.front())) draw(paths, stretch, from);
            from = stretch.back().until;
        }
        return fmt(R"(<g class="{}"><path class="band" d="{}"/><path class="line" d="{}"/></g>)", curve.colour,
                   paths.band, paths.line);
    }

    [[nodiscard]] std::string grid(std::span<const double> marks) const {
        std::string rules;
        for (int tick = 0; tick <= up_.ticks(); ++tick) rules += fmt("M0 {}H{}", y(tick * up_.step), width);
        std::string dashes;
        for (const auto mark : marks) dashes += fmt("M{} 0V{}", x(mark), height);
        return fmt(R"(<path class="grid" d="{}"/><path class="mark" d="{}"/>)", rules, dashes);
    }

    [[nodiscard]] std::string value_labels() const {
        std::string html;
        for (int tick = 0; tick <= up_.ticks(); ++tick)
            html += fmt(R"(<span class="y" style="bottom:{:.4g}%">{}</span>)", 100 * up_.share(tick * up_.step),
                        up_.label(tick));
        return html;
    }

    [[nodiscard]] std::string time_labels() const {
        std::string html;
        for (int tick = 0; tick <= across_.ticks(); ++tick)
            html += across_label(across_.share(tick * across_.step), across_.label(tick));
        return html;
    }

private:
    struct Paths {
        std::string line; // along the means
        std::string band; // around the extremes
    };

    // Steps from where the pen is, each at a height and to an end. Those at one height are drawn as one.
    static void add_steps(std::string& path, const std::vector<std::pair<long, long>>& steps) {
        for (const auto level : steps | std::views::chunk_by([](auto a, auto b) { return a.first == b.first; }))
            path += fmt("V{}H{}", level.back().first, level.back().second);
    }

    void draw(Paths& paths, std::span<const Slice> slices, double from) const {
        std::vector<std::pair<long, long>> means;
        std::vector<std::pair<long, long>> tops;
        std::vector<std::pair<long, long>> bottoms;
        bool has_spread = false;
        auto left = x(from);
        for (const auto& slice : slices) {
            const auto right = x(slice.until);
            means.emplace_back(y(slice.mean), right);
            tops.emplace_back(y(slice.most), right);
            bottoms.emplace_back(y(slice.least), std::exchange(left, right));
            has_spread |= y(slice.most) != y(slice.least);
        }
        paths.line += fmt("M{} {}", x(from), means.front().first);
        add_steps(paths.line, means);
        if (!has_spread) return;
        std::ranges::reverse(bottoms);
        paths.band += fmt("M{} {}", x(from), tops.front().first);
        add_steps(paths.band, tops);
        add_steps(paths.band, bottoms);
        paths.band += 'Z';
    }

    Axis across_;
    Axis up_;
};

} // namespace

std::string chart_html(Chart chart, const TimeAxis& time) {
    std::erase_if(chart.curves, [](const Curve& curve) { return !curve.trace->is_known(); });
    if (chart.curves.empty()) return {};
    double peak = 0;
    std::string legend;
    for (const auto& [label, colour, trace] : chart.curves) {
        const auto own_peak = trace->peak().value_or(0);
        peak = std::max(peak, own_peak);
        legend +=
            fmt(R"(<span class="key {}">{} <small>mean {}, peak {}</small></span>)", colour, label,
                amount_text(chart.scale, trace->integral() / trace->known_time()), amount_text(chart.scale, own_peak));
    }
    // A limit far above would flatten the curves.
    const bool shows_limit = chart.limit > 0 && chart.limit < 4 * peak;
    const Plot plot(time_axis(time.end), value_axis(chart.scale, shows_limit ? std::max(peak, chart.limit) : peak));
    auto drawing = plot.grid(time.marks);
    if (shows_limit) {
        legend +=
            fmt(R"(<span class="key limit">Available <small>{}</small></span>)", amount_text(chart.scale, chart.limit));
        drawing += fmt(R"(<path class="limit" d="M0 {}H{}"/>)", plot.y(chart.limit), width);
    }
    for (const auto& curve : chart.curves) drawing += plot.curve(curve, time.slices);
    return figure_html(chart.title, legend, drawing, plot.value_labels() + plot.time_labels());
}

std::string chart_html(const BarChart& chart) {
    const auto count = chart.periods.size();
    std::vector<double> tops(count);
    for (const auto& layer : chart.layers) std::ranges::transform(tops, layer.amounts, tops.begin(), std::plus());
    if (count == 0 || std::ranges::max(tops) <= 0) return {};
    const Plot plot({.end = static_cast<double>(count)}, value_axis(chart.scale, std::ranges::max(tops)));
    std::ranges::fill(tops, 0);
    std::string legend;
    auto drawing = plot.grid({});
    for (const auto& [label, colour, amounts] : chart.layers) {
        const auto all = std::reduce(amounts.begin(), amounts.end());
        if (all <= 0) continue;
        legend +=
            fmt(R"(<span class="key {}">{} <small>{}</small></span>)", colour, label, amount_text(chart.scale, all));
        for (std::size_t bar = 0; bar < count; ++bar) {
            if (amounts[bar] <= 0) continue;
            const auto left = plot.x(static_cast<double>(bar) + 0.1);
            const auto bottom = plot.y(std::exchange(tops[bar], tops[bar] + amounts[bar]));
            drawing +=
                fmt(R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}"><title>{}, {}: {}</title></rect>)", colour,
                    left, plot.y(tops[bar]), plot.x(static_cast<double>(bar) + 0.9) - left, bottom - plot.y(tops[bar]),
                    chart.periods[bar], lowercase(label), amount_text(chart.scale, amounts[bar]));
        }
    }
    constexpr std::size_t most_labels = 6;
    auto labels = plot.value_labels();
    const auto stride = (count + most_labels - 1) / most_labels;
    for (auto bar = (count - 1) % stride / 2; bar < count; bar += stride)
        labels += across_label((static_cast<double>(bar) + 0.5) / static_cast<double>(count), chart.periods[bar]);
    return figure_html(chart.title, legend, drawing, labels);
}

std::string timeline_html(const std::vector<bool>& active) {
    std::string path;
    for (auto first = std::ranges::find(active, true); first != active.end();) {
        const auto last = std::find(first, active.end(), false);
        path += fmt("M{0} 0H{1}V1H{0}Z", first - active.begin(), last - active.begin());
        first = std::find(last, active.end(), true);
    }
    return fmt(R"(<svg class="timeline" viewBox="0 0 {} 1" preserveAspectRatio="none" role="img" )"
               R"(aria-label="When it was active"><path d="{}"/></svg>)",
               active.size(), path);
}

} // namespace stint::report
