#include "manage/usage/listings.hpp"

#include "compute/zone.hpp"
#include "core/energy.hpp"
#include "dialects/slurm/times.hpp"
#include "manage/table.hpp"
#include "usage/words.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using Json = nlohmann::json;
using usage::Fate;
using usage::Sum;
using usage::Totals;
using Of = const Totals&;

struct Amount {
    std::string_view column;
    std::string_view heading; // in a table; empty for one that it never has
    Sum (*of)(Of);
    std::string (*text)(const Sum&) = usage::hours_text;
    double unit = 1; // of the column
    bool is_detail = false;
};

template <Fate Which> Sum dollars(Of totals) { return usage::cost_of(totals, Which); }
template <Fate Which> Sum node_hours(Of totals) { return Sum(totals.of(Which).node_hours); }

constexpr auto amounts = std::to_array<Amount>({
    {"node_hours", "node_hours", [](Of totals) { return Sum(totals.of_jobs().node_hours); }},
    {"cpu_hours", "cpu_hours", [](Of totals) { return totals.cpu_hours; }, usage::hours_text, 1, true},
    {"gpu_hours", "gpu_hours", [](Of totals) { return totals.gpu_hours; }},
    {"estimated_cost_usd", "est_cost", [](Of totals) { return totals.of_jobs().dollars; }, usage::dollars_text},
    {"failed_cost_usd", "of_failed", dollars<Fate::Failed>, usage::dollars_text},
    {"cancelled_cost_usd", "of_cancelled", dollars<Fate::Cancelled>, usage::dollars_text},
    {"idle_cost_usd", "plus_idle", dollars<Fate::Idle>, usage::dollars_text},
    {"failed_node_hours", "failed_hours", node_hours<Fate::Failed>, usage::hours_text, 1, true},
    {"cancelled_node_hours", "cancelled_hours", node_hours<Fate::Cancelled>, usage::hours_text, 1, true},
    {"idle_node_hours", "idle_hours", node_hours<Fate::Idle>, usage::hours_text, 1, true},
    {"unpriced_node_hours", "", [](Of totals) { return Sum(totals.unpriced_node_hours); }},
    {"energy_kwh", "energy", [](Of totals) { return totals.joules; }, usage::energy_text, joules_per_kilowatt_hour},
    {"co2_kg", "co2", [](Of totals) { return totals.grams; }, usage::carbon_text, 1000},
});

// Without the noise of long sums.
Json number_cell(const Sum& sum, double unit) {
    if (!sum.value()) return nullptr;
    return parse_number<double>(fmt("{:.9g}", sum.known() / unit)).value_or(0);
}

Json text_cell(std::string_view text) { return text.empty() ? Json() : Json(text); }

// Rows are made cell by cell, each under the name of its column.
class Listing {
public:
    Listing(std::string_view format, bool has_details) : format_(format), has_details_(has_details) {}

    [[nodiscard]] bool is_for_people() const { return format_ == "table"; }
    void begin_row() { rows_.emplace_back(); }

    void add(std::string_view column, Json value, bool is_amount = false) {
        if (rows_.size() == 1) columns_.emplace_back(column);
        if (rows_.size() == 1 && is_amount) amount_columns_.emplace_back(column);
        rows_.back().push_back(value.is_null() && is_for_people() ? Json("-") : std::move(value));
    }

    void add(const Totals& totals) {
        Words lower_bounds;
        for (const auto& [column, heading, of, text, unit, is_detail] : amounts) {
            const auto sum = of(totals);
            if (sum.is_lower_bound()) lower_bounds.emplace_back(column);
            if (!is_for_people()) add(column, number_cell(sum, unit));
            else if (!heading.empty() && (has_details_ || !is_detail)) add(heading, text(sum), true);
        }
        add("energy_source", text_cell(totals.energy_source()));
        if (!is_for_people()) add("lower_bounds", text_cell(join(lower_bounds, " ")));
    }

    // The first row was only there to name the columns.
    Result<std::string> text() {
        rows_.erase(rows_.begin());
        return format_table(format_, columns_, rows_, amount_columns_);
    }

private:
    std::string_view format_;
    bool has_details_;
    Words columns_;
    Words amount_columns_;
    std::vector<std::vector<Json>> rows_;
};

// pandas gives all the dates of a column the length that the finest of them needs.
std::size_t date_length(const std::vector<const usage::Sweep*>& sweeps) {
    const auto all_are_whole = [&](Duration unit) {
        return std::ranges::all_of(sweeps, [&](const usage::Sweep* sweep) {
            return sweep->run.started.value_or(Instant{}).time_since_epoch() % unit == Duration{};
        });
    };
    const std::string_view shape = all_are_whole(std::chrono::days(1)) ? "2030-01-31"
                                   : all_are_whole(Seconds(1))         ? "2030-01-31 14:00:00"
                                   : all_are_whole(Duration(1000))     ? "2030-01-31 14:00:00.000"
                                                                       : "2030-01-31 14:00:00.000000";
    return shape.size();
}

std::string date_text(Instant time, std::size_t length) {
    const auto second = compute::to_moment(time);
    auto text = compute::utc_text(second);
    text.pop_back();
    std::ranges::replace(text, 'T', ' ');
    return fmt("{}.{:06}", text, (time - second).count()).substr(0, length);
}

void add_sweep(Listing& listing, const usage::Sweep& sweep, std::size_t date_length, bool is_long) {
    const auto& run = sweep.run;
    Json duration;
    if (run.started && run.ended) {
        const auto time = *run.ended - *run.started;
        duration =
            listing.is_for_people() ? Json(slurm::long_duration(time)) : Json(static_cast<double>(time.count()) / 1e6);
    }
    listing.begin_row();
    listing.add("start_date", run.started ? Json(date_text(*run.started, date_length)) : Json());
    listing.add("experiment", sweep.experiment);
    listing.add("run_id", run.name);
    listing.add("duration", duration, true);
    listing.add("n_child_runs", sweep.children, true);
    if (!is_long && listing.is_for_people()) listing.add("name", text_cell(run.title));
    if (!is_long) return;
    listing.add("state", text_cell(run.status));
    listing.add("user", text_cell(run.user));
    listing.add("compute", text_cell(run.compute));
    for (const auto fate : {Fate::Completed, Fate::Failed, Fate::Cancelled, Fate::Running}) {
        const auto name = fate == Fate::Running ? "unfinished" : usage::fate_names[fate];
        listing.add(fmt("{}{}", listing.is_for_people() ? "" : "trials_", name),
                    sweep.trials.at(std::to_underlying(fate)), true);
    }
    listing.add(sweep.totals);
    listing.add("name", text_cell(run.title));
}

Result<std::string> list_sweeps(const usage::Tally& tally, std::string_view format, bool is_long) {
    Listing listing(format, false);
    const auto sweeps = tally.sweeps();
    const auto length = listing.is_for_people() ? std::string_view("2030-01-31 14:00:00").size() : date_length(sweeps);
    add_sweep(listing, {}, length, is_long);
    for (const auto* sweep : sweeps) add_sweep(listing, *sweep, length, is_long);
    return listing.text();
}

Result<std::string> list_groups(const usage::Tally& tally, std::string_view format, bool is_long) {
    Listing listing(format, is_long);
    const auto headings = usage::headings_of(tally.question());
    const auto add_group = [&](const Words& key, const Totals& totals) {
        listing.begin_row();
        for (std::size_t at = 0; at < headings.size(); ++at) listing.add(headings[at], text_cell(key[at]));
        listing.add("jobs", totals.jobs, true);
        listing.add(totals);
    };
    add_group(headings, {});
    for (const auto& [key, totals] : usage::ordered_groups(tally)) add_group(*key, *totals);
    if (listing.is_for_people() && tally.groups().size() > 1) {
        Words key(headings.size(), " ");
        key.front() = "(total)";
        add_group(key, tally.total());
    }
    return listing.text();
}

} // namespace

Result<std::string> list_usage(const usage::Tally& tally, std::string_view format, bool is_long) {
    return (tally.question().lists_sweeps() ? list_sweeps : list_groups)(tally, format, is_long);
}

} // namespace stint::manage
