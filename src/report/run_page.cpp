#include "page/quantities.hpp"
#include "report/pages.hpp"
#include "report/waste.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace stint::report {
namespace {

using namespace results;
using results::Node; // not a cluster's

constexpr std::size_t timeline_slices = 300;

// Zero unless it is a sensible amount.
double amount_attribute(const Node& node, std::string_view name) {
    const auto amount = parse_number<double>(attribute_text(node, name)).value_or(0);
    return amount > 0 && amount < 1e18 ? amount : 0;
}

std::optional<double> sum_of(std::span<const Metric> metrics, std::string_view id) {
    const auto* metric = find_metric(metrics, id);
    if (metric == nullptr) return std::nullopt;
    const auto* all = std::get_if<Statistics>(&metric->content);
    const auto sum = all != nullptr ? as_double(all->sum) * metric->descriptor.magnitude : amount_of(*metric);
    return std::isfinite(sum) ? std::optional(sum) : std::nullopt;
}

Trace trace_of(const RawData& raw) {
    const auto times = readings_of(raw.times);
    const auto values = readings_of(raw.values);
    Trace trace;
    for (std::size_t sample = 0; sample < std::min(times.size(), values.size()); ++sample)
        trace.add(times[sample], values[sample]);
    return trace;
}

struct SensorSum {
    Trace trace;
    double sensors = 0;
    bool is_estimate = false;

    [[nodiscard]] Trace mean_share() && {
        trace.scale(0.01 / std::max(sensors, 1.0));
        return std::move(trace);
    }
};

SensorSum sum_sensors(const Node& host, std::string_view device, std::string_view unit) {
    SensorSum sum;
    for (const auto& group : host.children) {
        // Where there is one for all the CPUs, those for each would count twice.
        const auto* overall = unit == "%" ? find_child(group, "CPU_USAGE") : nullptr;
        for (const auto& sensor : group.children) {
            if (!sensor.raw || sensor.device != device || sensor.raw->values.descriptor.unit != unit) continue;
            if (overall != nullptr && &sensor != overall) continue;
            // A GPU's energy counter is stored beside its gauge, with no metrics of its own.
            if (unit == "W" && find_metric(sensor.metrics, "power") == nullptr) continue;
            const auto trace = trace_of(*sensor.raw);
            if (!trace.is_known()) continue;
            add_to(sum.trace, trace);
            sum.sensors += 1;
            sum.is_estimate |= has_estimate(sensor) || has_estimate(group);
        }
    }
    return sum;
}

void add_round(HostUsage& usage, const Node& round, const Node& host, double start) {
    const auto cpu_power = sum_sensors(host, "cpu", "W");
    const auto memory_power = sum_sensors(host, "ram", "W");
    const auto gpu_power = sum_sensors(host, "gpu", "W");
    auto gpu_load = sum_sensors(host, "gpu", "%");
    usage.cpus = amount_attribute(host, attribute::cpus);
    if (usage.cpus == 0) usage.cpus = amount_attribute(round, "core_count");
    usage.gpus = gpu_load.sensors > 0 ? gpu_load.sensors : gpu_power.sensors;
    usage.memory_limit = amount_attribute(host, attribute::memory_bytes);
    usage.is_cpu_estimated |= cpu_power.is_estimate;
    usage.is_memory_estimated |= memory_power.is_estimate;
    usage.cpu_power.extend(cpu_power.trace, start);
    usage.memory_power.extend(memory_power.trace, start);
    usage.gpu_power.extend(gpu_power.trace, start);
    usage.cpu_load.extend(sum_sensors(host, "cpu", "%").mean_share(), start);
    usage.gpu_load.extend(std::move(gpu_load).mean_share(), start);
    usage.memory.extend(sum_sensors(host, "ram", "B").trace, start);
    usage.gpu_memory.extend(sum_sensors(host, "gpu", "B").trace, start);
}

// Rounds are laid end to end.
struct PlacedRound {
    const Node* node = nullptr;
    double start = 0;
    double end = 0;
};

std::vector<PlacedRound> add_hosts(Page& page, const Node& run) {
    std::vector<PlacedRound> rounds;
    rounds.reserve(run.children.size());
    for (const auto& round : run.children) rounds.push_back({&round});
    std::ranges::sort(rounds, {},
                      [](const PlacedRound& round) { return std::pair(round.node->id.size(), round.node->id); });
    std::map<std::string, HostUsage> hosts;
    double end = 0;
    for (auto& round : rounds) {
        round.start = end;
        if (end > 0) page.round_starts.push_back(end);
        for (const auto& host : round.node->children) {
            auto& usage = hosts[host.id];
            usage.name = host.id;
            add_round(usage, *round.node, host, round.start);
            end = std::max(end, usage.end());
        }
        round.end = end;
    }
    for (auto& [name, usage] : hosts) page.hosts.push_back(std::move(usage));
    return rounds;
}

struct RegionSum {
    std::string name;
    double calls = 0;
    double time = 0;
    std::optional<double> joules;
    std::optional<double> watts_of_calls;                // added up
    std::vector<std::pair<const Region*, double>> parts; // with the start of its round
};

std::vector<bool> timeline_of(const RegionSum& sum, double end) {
    // How many calls begin in each slice, less how many ended in the one before.
    std::vector<std::int64_t> changes(timeline_slices + 1);
    for (const auto& part : sum.parts) {
        const double start = part.second;
        const auto slice = [&](double time) {
            const auto share = std::fmin(std::fmax((start + time) / end, 0.0), 1.0);
            return std::min(static_cast<std::size_t>(share * timeline_slices), timeline_slices - 1);
        };
        const auto mark = [&](const auto& times) {
            for (std::size_t exit = 1; exit < times.size(); exit += 2) {
                ++changes[slice(static_cast<double>(times[exit - 1]))];
                --changes[slice(static_cast<double>(times[exit])) + 1];
            }
        };
        for (const auto& [rank, times] : part.first->calls) std::visit(mark, times);
    }
    std::vector<bool> active(timeline_slices);
    std::int64_t open = 0;
    for (std::size_t slice = 0; slice < timeline_slices; ++slice) active[slice] = (open += changes[slice]) > 0;
    return active;
}

std::vector<RegionSum> sum_regions(std::span<const PlacedRound> rounds) {
    std::map<std::string, RegionSum> by_name;
    for (const auto& round : rounds) {
        const auto& regions = round.node->regions;
        if (!regions) continue;
        for (const auto& region : *regions) {
            auto& sum = by_name[region.id];
            sum.name = region.id;
            for (const auto& [rank, times] : region.calls)
                sum.calls += std::floor(static_cast<double>(count_of(times)) / 2);
            sum.time += sum_of(region.metrics, "runtime").value_or(0);
            if (const auto joules = sum_of(region.metrics, "energy")) sum.joules = sum.joules.value_or(0) + *joules;
            // Without a sensor for it, perun gives a region 0 W.
            if (const auto watts = sum_of(region.metrics, "power"); watts && *watts > 0)
                sum.watts_of_calls = sum.watts_of_calls.value_or(0) + *watts;
            sum.parts.emplace_back(&region, round.start);
        }
    }
    std::vector<RegionSum> sums;
    sums.reserve(by_name.size());
    for (auto& [name, sum] : by_name) sums.push_back(std::move(sum));
    std::ranges::stable_sort(sums, std::greater(), &RegionSum::time);
    return sums;
}

std::string watts_text(std::optional<double> watts) {
    return watts && std::isfinite(*watts) ? with_prefix(*watts, "W") : std::string(absent);
}

Table region_table(std::span<const PlacedRound> rounds) {
    auto sums = sum_regions(rounds);
    Table table{"Regions",
                "Added up over all ranks and rounds. Power is that of a call's whole host.",
                {"Region", "Calls", "Time", "Each call", "Energy", "Power"}};
    if (sums.size() > most_rows) table.caption += fmt(" These are the longest of {}.", sums.size());
    sums.resize(std::min(sums.size(), most_rows));
    for (const auto& sum : sums) {
        table.rows.push_back({sum.name, fmt("{:.0f}", sum.calls), time_text(sum.time), time_text(sum.time / sum.calls),
                              joules_text(sum.joules),
                              watts_text(sum.watts_of_calls.transform([&](double all) { return all / sum.calls; }))});
        table.timelines.push_back(timeline_of(sum, rounds.back().end));
    }
    return table;
}

Table round_table(std::span<const PlacedRound> rounds) {
    Table table{.title = "Rounds", .header = {"Round", "Time", "Energy", "Power"}};
    if (rounds.size() < 2) return table;
    if (rounds.size() > most_rows) table.caption = fmt("The first of {}.", rounds.size());
    for (const auto& round : rounds.first(std::min(rounds.size(), most_rows))) {
        const auto& metrics = round.node->metrics;
        table.rows.push_back({round.node->id, time_text(sum_of(metrics, "runtime").value_or(NAN)),
                              joules_text(sum_of(metrics, "energy")), watts_text(sum_of(metrics, "power"))});
    }
    return table;
}

Figure time_figure(const Node& run) {
    const auto seconds = sum_of(run.metrics, "runtime").value_or(NAN);
    Figure figure{"Time", time_text(seconds)};
    if (const auto rounds = run.children.size(); rounds > 1)
        figure.details.push_back(
            fmt("{} rounds, of {} on average", rounds, time_text(seconds / static_cast<double>(rounds))));
    double cpu_seconds = 0;
    for (const auto& round : run.children) cpu_seconds += amount_attribute(round, attribute::cpu_seconds);
    if (cpu_seconds > 0) figure.details.push_back(fmt("The command used {} of CPU time", time_text(cpu_seconds)));
    return figure;
}

// What the estimates below `node` were made from.
void collect_bases(const Node& node, std::set<std::string_view>& bases) {
    if (const auto basis = attribute_text(node, "basis"); !basis.empty() && has_estimate(node)) bases.insert(basis);
    for (const auto& child : node.children) collect_bases(child, bases);
}

Figure energy_figure(const Node& run) {
    const auto joules = sum_of(run.metrics, "energy");
    if (!joules) return {"Energy", std::string(absent), "", {"Not measured"}};
    Words parts;
    for (const auto& [name, id] : {std::pair("CPU", "cpu_energy"), {"memory", "dram_energy"}, {"GPU", "gpu_energy"}}) {
        if (const auto part = sum_of(run.metrics, id)) parts.push_back(fmt("{} {}", name, joules_text(part)));
    }
    Figure figure{"Energy",
                  joules_text(joules),
                  std::string(has_estimate(run) ? attribute_text(run, attribute::energy_source) : "measured"),
                  {fmt("{}{}{}", watt_hours_text(*joules), parts.empty() ? "" : ": ", join(parts, ", "))}};
    std::set<std::string_view> bases;
    collect_bases(run, bases);
    for (const auto basis : bases) figure.details.push_back(fmt("Estimated from {}", basis));
    if (const auto watts = amount_attribute(run, "post-processing.power_overhead"); watts > 0)
        figure.details.push_back(fmt("Includes {:g} W of overhead for each host", watts));
    if (const auto pue = amount_attribute(run, "post-processing.pue"); pue > 1)
        figure.details.push_back(fmt("Includes a PUE of {:g}", pue));
    return figure;
}

void add_figures(Page& page, const Node& run) {
    page.figures = {time_figure(run), energy_figure(run), {"CO₂e", std::string(absent)}};
    if (const auto grams = sum_of(run.metrics, "co2")) {
        page.figures.back() = {"CO₂e",
                               with_prefix(*grams, "g"),
                               "",
                               {fmt("At {:g} g/kWh", amount_attribute(run, "post-processing.emissions_factor"))}};
    }
    if (const auto money = sum_of(run.metrics, "money"); money && *money > 0) {
        const auto unit = attribute_text(run, "post-processing.price_unit");
        const auto decimals = std::max(2, 1 - static_cast<int>(std::floor(std::log10(*money))));
        page.figures.push_back({"Electricity",
                                fmt("{:.{}f} {}", *money, decimals, unit),
                                "",
                                {fmt("At {:g} {}/kWh", amount_attribute(run, "post-processing.price_factor"), unit)}});
    }
}

// perun keeps no exit status, but has names of its own for a script that raised.
void add_outcome(Page& page, const Node& app, const Node& run) {
    const auto status = attribute_text(run, attribute::exit_status);
    if (!status.empty()) page.state = fmt("exit status {}", status);
    else if (!attribute_text(run, attribute::run_key).empty()) page.state = "cut off";
    else if (app.id.starts_with("failed_") && find_child(run, "failed") != nullptr) page.state = "failed";
    page.has_failed = !page.state.empty() && status != "0";
}

} // namespace

Page run_page(const Node& app, const Node& run) {
    Page page{.kind = "Run " + run.id, .title = app.id};
    add_outcome(page, app, run);
    const auto rounds = add_hosts(page, run);
    auto began = std::string(cut(attribute_text(run, "execution_dt"), '.').head);
    std::ranges::replace(began, 'T', ' ');
    const auto period = amount_attribute(run, "monitor.sampling_period");
    page.facts = {{"Started", began},
                  {"Hosts", std::to_string(page.hosts.size())},
                  {"Sampled every", period > 0 ? time_text(period) : ""},
                  {"Runs in the file", std::to_string(app.children.size())}};
    add_figures(page, run);
    add_waste(page, idle_devices("CPU", cpu_occupancy(page.hosts), "of the whole host"));
    add_waste(page, idle_devices("GPU", gpu_occupancy(page.hosts), "that were monitored"));
    add_waste(page, idle_energy(page.hosts));
    if (const auto joules = sum_of(run.metrics, "energy"); joules && page.has_failed)
        add_waste(page, lost_energy(*joules, *joules, "All the energy of a run that failed or was cut off."));
    page.about_hosts = "Each host as a whole, with whatever else ran there.";
    page.tables = {region_table(rounds), round_table(rounds)};
    page.notes = split_list(attribute_text(run, attribute::notes), "\n");
    return page;
}

} // namespace stint::report
