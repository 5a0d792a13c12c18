#include "usage/usage_page.hpp"

#include "os/host.hpp"
#include "page/quantities.hpp"
#include "usage/words.hpp"

#include <algorithm>
#include <functional>

namespace stint::usage {
namespace {

using report::BarChart;
using report::Scale;

constexpr std::size_t most_sweeps = 20;
constexpr std::size_t most_groups = 200;
constexpr std::int64_t most_bars = 120;

std::string date_text(std::optional<Instant> instant) {
    return instant ? os::local_time_text(*instant, "%Y-%m-%d %H:%M %Z") : "";
}

// Money if any is known, and otherwise node hours.
class Measure {
public:
    explicit Measure(const Totals& total)
        : is_money_(total.of_jobs().dollars.known() + total.of(Fate::Idle).dollars.known() > 0) {}

    [[nodiscard]] bool is_money() const { return is_money_; }
    [[nodiscard]] double operator()(const Spending& spent) const {
        return is_money_ ? spent.dollars.known() : spent.node_hours;
    }

private:
    bool is_money_;
};

std::vector<report::Figure> figures_of(const Totals& total) {
    const auto spent = total.of_jobs();
    const auto& idle = total.of(Fate::Idle);
    return {{"Cost", dollars_text(spent.dollars), spent.dollars.value() ? "estimated" : "",
             idle.node_hours > 0 ? Words{fmt("And {} for idle nodes", dollars_text(idle.dollars))} : Words{}},
            {"Node hours",
             report::hours_text(spent.node_hours),
             "",
             {fmt("{}; {} CPU hours and {} GPU hours", report::counted(total.jobs, "job"), hours_text(total.cpu_hours),
                  hours_text(total.gpu_hours))}},
            {"Energy", energy_text(total.joules), std::string(total.energy_source())},
            {"CO₂e", carbon_text(total.grams)}};
}

std::vector<report::Waste> waste_of(const Totals& total) {
    struct Kind {
        Fate fate;
        std::string_view label;
        std::string_view rule;
    };
    constexpr auto kinds = std::to_array<Kind>(
        {{Fate::Failed, "Failed work", "Jobs that failed or ran out of time."},
         {Fate::Cancelled, "Cancelled work",
          "Jobs that were cancelled or requeued, and trials that a policy stopped early."},
         {Fate::Idle, "Idle nodes",
          "Nodes that waited to be given back after a job, or were kept for a cluster's minimum."}});
    const Measure measure(total);
    const auto all = measure(total.of_jobs()) + measure(total.of(Fate::Idle));
    std::vector<report::Waste> waste;
    for (const auto& [fate, label, rule] : kinds) {
        const auto& spent = total.of(fate);
        if (spent.node_hours <= 0) continue;
        waste.push_back({std::string(label),
                         fmt("{} node hours{}", report::hours_text(spent.node_hours),
                             spent.dollars.value() ? ", " + dollars_text(spent.dollars) : ""),
                         measure(spent) / all, std::string(rule)});
    }
    return waste;
}

// The one that was asked for or else the shortest, unless there would be too many.
Period period_of_bars(const Tally& tally) {
    const auto days = (tally.days().rbegin()->first - tally.days().begin()->first) / std::chrono::days(1);
    const auto fitting = days < most_bars ? Period::Day : days < 7 * most_bars ? Period::Week : Period::Month;
    return std::max(fitting, tally.question().period.value_or(Period::Day));
}

std::vector<BarChart> charts_of(const Tally& tally) {
    if (tally.days().empty()) return {};
    const auto period = period_of_bars(tally);
    Calendar calendar(period);
    Words labels;
    std::vector<Totals> bars;
    auto time = tally.days().begin()->first;
    for (auto day = tally.days().begin(); day != tally.days().end();) {
        const auto& span = calendar.around(time);
        labels.push_back(span.label);
        for (bars.emplace_back(); day != tally.days().end() && day->first < span.to; ++day)
            bars.back().add(day->second);
        time = span.to;
    }
    const auto each = [&](const std::function<double(const Totals&)>& amount) {
        std::vector<double> amounts(bars.size());
        std::ranges::transform(bars, amounts.begin(), amount);
        return amounts;
    };
    const Measure measure(tally.total());
    const auto spent = [&](Fate fate) { return each([&](const Totals& bar) { return measure(bar.of(fate)); }); };
    const auto name = period_names[period];
    return {{fmt("{} by {}", measure.is_money() ? "Cost" : "Node time", name),
             measure.is_money() ? Scale::Dollars : Scale::Hours,
             labels,
             {{"Completed", "cpu", spent(Fate::Completed)},
              {"Running", "total", spent(Fate::Running)},
              {"Cancelled", "stopped", spent(Fate::Cancelled)},
              {"Failed", "broken", spent(Fate::Failed)},
              {"Idle nodes", "idle", spent(Fate::Idle)}}},
            {fmt("Energy by {}", name), Scale::WattHours, labels, {{"Jobs", "cpu", each([](const Totals& bar) {
                                                                        return bar.joules.known() / 3600;
                                                                    })}}}};
}

report::Table amounts_table(std::string title, std::string first_heading) {
    return {
        .title = std::move(title),
        .header = {std::move(first_heading), "Jobs", "Node hours", "Cost", "Failed", "Cancelled", "Idle", "Energy"}};
}

void add_row(report::Table& table, std::string name, const Totals& totals, Measure measure) {
    const auto spent = totals.of_jobs();
    table.rows.push_back({std::move(name), std::to_string(totals.jobs), report::hours_text(spent.node_hours),
                          dollars_text(spent.dollars), dollars_text(cost_of(totals, Fate::Failed)),
                          dollars_text(cost_of(totals, Fate::Cancelled)), dollars_text(cost_of(totals, Fate::Idle)),
                          energy_text(totals.joules)});
    table.shares.push_back(measure(spent));
}

report::Table with_scaled_bars(report::Table table) {
    const auto longest = table.shares.empty() ? 0 : std::ranges::max(table.shares);
    for (auto& share : table.shares) share = longest > 0 ? share / longest : 0;
    return table;
}

report::Table sweep_table(const Tally& tally) {
    auto table = amounts_table("Most expensive sweeps", "Experiment and sweep");
    auto sweeps = tally.sweeps();
    std::erase_if(sweeps, [](const Sweep* sweep) { return sweep->totals.jobs == 0; });
    std::ranges::stable_sort(sweeps, std::greater(), [](const Sweep* sweep) {
        return std::pair(sweep->totals.of_jobs().dollars.known(), sweep->totals.of_jobs().node_hours);
    });
    if (sweeps.size() > most_sweeps) table.caption = fmt("{} of the {} that used nodes.", most_sweeps, sweeps.size());
    for (const auto* sweep : std::span(sweeps).first(std::min(sweeps.size(), most_sweeps)))
        add_row(table,
                fmt("{} / {}{}", sweep->experiment, sweep->run.name,
                    sweep->run.title.empty() ? "" : fmt(" ({})", sweep->run.title)),
                sweep->totals, Measure(tally.total()));
    return with_scaled_bars(std::move(table));
}

report::Table group_table(const Tally& tally) {
    const auto headings = join(headings_of(tally.question()), " and ");
    auto table =
        amounts_table("By " + headings, uppercase(headings.substr(0, 1)) + headings.substr(headings.empty() ? 0 : 1));
    const auto groups = ordered_groups(tally);
    auto shown = std::span(groups);
    if (groups.size() > most_groups) {
        const bool is_by_time = tally.question().period.has_value();
        shown = is_by_time ? shown.last(most_groups) : shown.first(most_groups);
        table.caption = fmt("The {} {} of {}.", is_by_time ? "last" : "most expensive", most_groups, groups.size());
    }
    for (const auto& [key, totals] : shown) {
        auto names = *key;
        std::ranges::replace(names, "", "(none)");
        add_row(table, join(names, " / "), *totals, Measure(tally.total()));
    }
    return with_scaled_bars(std::move(table));
}

} // namespace

report::Page usage_page(const Tally& tally, const Coverage& coverage, Instant now) {
    const auto& question = tally.question();
    report::Page page{.kind = question.only_sweeps ? "Usage of sweeps" : "Usage",
                      .title = join(coverage.clusters, ", "),
                      .state = coverage.unread.empty() ? "" : "incomplete: see the notes",
                      .has_failed = !coverage.unread.empty(),
                      .facts = {{"Since", date_text(question.since)},
                                {"Until", date_text(question.until)},
                                {"As of", date_text(coverage.as_of.value_or(now))}},
                      .figures = figures_of(tally.total()),
                      .waste = waste_of(tally.total()),
                      .bar_charts = charts_of(tally),
                      .tables = {sweep_table(tally), group_table(tally)}};
    for (const auto& [label, name] : label_names.rows())
        page.facts.emplace_back(fmt("Only the {}", name), join(question.wanted[label], ", "));
    Words fates;
    for (const auto fate : question.fates) fates.emplace_back(fate_names[fate]);
    page.facts.emplace_back("Only the state", join(fates, ", "));
    for (const auto& what : coverage.unread) page.notes.push_back("Could not read " + what);
    std::ranges::move(notes_on(tally), std::back_inserter(page.notes));
    return page;
}

} // namespace stint::usage
