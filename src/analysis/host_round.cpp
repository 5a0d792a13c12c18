#include "analysis/host_round.hpp"

#include "core/energy.hpp"
#include "results/metrics.hpp"
#include "results/names.hpp"

#include <algorithm>

namespace stint::analysis {
namespace {

using meter::Curve;
using meter::Device;
using meter::Nanoseconds;
using meter::Quantity;
using meter::Role;
using results::describe;
using results::NumberType;

// A GPU's counter moves in steps of this long, so over a few steps its gauge is the better guide.
constexpr Nanoseconds counter_step = std::chrono::milliseconds(100);
constexpr Nanoseconds shortest_anchored = 10 * counter_step;

// Each read of the counter leaves out what was used since its last step.
bool differs_by_a_step_at_most(const Curve& gauge, const meter::Track& counter, double counted) {
    const auto from = counter.times.front();
    const auto to = counter.times.back();
    return gauge.between(from, to - counter_step) <= counted &&
           counted <= gauge.between(from, to) + gauge.between(from, from + counter_step);
}

Curve curve_of(const meter::Sensor& sensor, const meter::Track& track) {
    switch (sensor.quantity) {
    case Quantity::Energy: return Curve::of_counter(track, 1e-6);
    case Quantity::Power: return Curve::of_gauge(track, 1e-6);
    case Quantity::BusyTime: return Curve::of_counter(track, 1e-4); // so that its rate is a percentage
    case Quantity::Traffic: return Curve::of_counter(track, 1);
    default: return Curve::of_gauge(track, 1);
    }
}

std::string_view metric_prefix(Device device) {
    return device == Device::Cpu ? "cpu" : device == Device::Ram ? "dram" : device == Device::Gpu ? "gpu" : "other";
}

class HostAnalyst {
public:
    HostAnalyst(const meter::JournalHeader& header, meter::RoundRecord& round, Remarks& remarks)
        : header_(&header), round_(&round), remarks_(&remarks), rows_(round.rows),
          runtime_(in_seconds(rows_.back() - rows_.front())), curves_{rows_.front(), rows_.back()} {
        times_.values = as_seconds(rows_, rows_.front(), true);
        times_.descriptor = describe("s", times_.values.index() == 0 ? NumberType::Float32 : NumberType::Float64);
    }

    HostRound analyse() {
        std::map<std::string_view, results::Node> groups;
        for (std::size_t at = 0; at < header_->sensors.size(); ++at) {
            if (auto node = sensor_node(at))
                groups[name_of(header_->sensors[at].device)].children.push_back(std::move(*node));
            round_->tracks[at] = {};
        }
        results::Node host{.id = results::safe_name(header_->host), .level = results::Level::Host};
        for (auto& [name, group] : groups) {
            group.id = group.device = name;
            group.level = results::Level::Group;
            std::ranges::sort(group.children, {}, &results::Node::id);
            results::combine_children(group);
            host.children.push_back(std::move(group));
        }
        results::combine_children(host);
        results::set_metric(host, "runtime", runtime_);
        if (cpus_ > 0) curves_.cpu_percent.scale(1.0 / cpus_);
        return {std::move(host), std::move(curves_)};
    }

private:
    // The mean since the row before; the first row repeats the second, as in perun.
    [[nodiscard]] std::vector<float> rates(const Curve& curve) const {
        std::vector<float> values(rows_.size());
        for (std::size_t row = 1; row < rows_.size(); ++row)
            values[row] =
                static_cast<float>(curve.between(rows_[row - 1], rows_[row]) / in_seconds(rows_[row] - rows_[row - 1]));
        values[0] = values[1];
        return values;
    }

    // The latest reading at each row.
    template <class Number>
    [[nodiscard]] std::vector<Number> levels(const meter::Track& track, Number divisor = 1) const {
        std::vector<Number> values;
        values.reserve(rows_.size());
        for (std::size_t at = 0; const auto row : rows_) {
            while (at + 1 < track.times.size() && track.times[at + 1] <= row) ++at;
            values.push_back(static_cast<Number>(track.values[at]) / divisor);
        }
        return values;
    }

    [[nodiscard]] std::vector<std::uint64_t> totals(const meter::Track& track, const Curve& curve, double units) const {
        std::vector<std::uint64_t> values;
        values.reserve(rows_.size());
        for (const auto row : rows_)
            values.push_back(track.values[0] + static_cast<std::uint64_t>(std::llround(curve.at(row) * units)));
        return values;
    }

    void report_gaps(const meter::Sensor& sensor, const meter::Track& track) const {
        if (!sensor.tells_energy()) return;
        if (!track.restarts.empty()) {
            remarks_->warn(fmt("{} on {} fell or was reset, with no known range to explain it. The gap is filled from "
                               "the intervals beside it.",
                               sensor.name, header_->host));
        }
        if (track.failures > 0 &&
            (track.times.size() < 2 || track.times.front() > rows_.front() || track.times.back() < rows_.back())) {
            remarks_->warn(
                fmt("{} on {} could not be read at the beginning or the end, so the energy of that gap is missing.",
                    sensor.name, header_->host));
        } else if (track.failures > 0) {
            remarks_->note(
                fmt("Some reads of {} on {} failed. The next good one closed each gap.", sensor.name, header_->host));
        }
    }

    [[nodiscard]] bool is_sampled_to_the_end(std::size_t at) const {
        const auto& spans = round_->tracks[at].spans;
        return !spans.empty() && spans.back().to > rows_.back() - counter_step;
    }

    // Scales a gauge's curve to the counter that follows it, if there is one, and says which gave the total.
    std::string anchor(std::size_t at, Curve& gauge) const {
        const auto& sensors = header_->sensors;
        if (at + 1 == sensors.size() || sensors[at + 1].role != Role::Anchor) return "integrated power";
        const auto& track = round_->tracks[at + 1];
        const auto length = track.times.empty() ? Nanoseconds{} : track.times.back() - track.times.front();
        if (length < shortest_anchored) return "integrated power";
        const auto counted = Curve::of_counter(track, 1e-6).total();
        const auto gauged = gauge.between(track.times.front(), track.times.back());
        if (is_sampled_to_the_end(at) && differs_by_a_step_at_most(gauge, track, counted)) return "integrated power";
        const bool is_usable = counted > 0 && gauged > 0; // a counter can stick
        if (std::abs(counted - gauged) >
            std::max(counted, gauged) * (0.1 + (in_seconds(counter_step) / in_seconds(length)))) {
            remarks_->warn(
                fmt("{} and {} on {} disagree: the counter gives {} and integrated power {}. The total uses {}.",
                    sensors[at + 1].name, sensors[at].name, header_->host, with_prefix(counted, "J"),
                    with_prefix(gauged, "J"), is_usable ? "the counter" : "integrated power"));
        }
        if (!is_usable) return "integrated power";
        gauge.scale(counted / gauged);
        return "energy counter";
    }

    void add_energy(results::Node& node, std::size_t at, Curve curve) {
        const auto& sensor = header_->sensors[at];
        auto& raw = node.raw.emplace(times_, results::Series{describe("W", NumberType::Float32), rates(curve)});
        if (sensor.quantity == Quantity::Energy)
            raw.counter = {describe("J", NumberType::Uint64, 1e-6), totals(round_->tracks[at], curve, 1e6)};
        if (sensor.role == Role::Anchor) return;
        const bool is_estimate = sensor.role == Role::Estimate;
        node.attributes["stint.method"] = is_estimate                          ? "model"
                                          : sensor.quantity == Quantity::Power ? anchor(at, curve)
                                                                               : "energy counter";
        node.attributes[std::string(results::attribute::energy_source)] = is_estimate ? "estimated" : "measured";
        for (const auto& prefix : {std::string(), fmt("{}_", metric_prefix(sensor.device))}) {
            results::set_metric(node, prefix + "energy", curve.total());
            results::set_metric(node, prefix + "power", curve.total() / runtime_);
        }
        if (sensor.counts_in_total()) curves_.energy.add(curve);
        if (is_estimate) {
            remarks_->note(fmt("Nothing measures the CPUs' energy, so it is estimated, with the memory's, from {}.",
                               lookup(sensor.facts, "basis").value_or("a model")));
        }
    }

    void add_other(results::Node& node, const meter::Sensor& sensor, const meter::Track& track, const Curve& curve) {
        const auto prefix = metric_prefix(sensor.device);
        const auto mean = curve.empty() ? static_cast<double>(track.values[0]) : curve.mean_rate();
        auto& values = node.raw.emplace(times_).values;
        if (sensor.quantity == Quantity::Frequency) {
            values = {describe("Hz", NumberType::Float32, 1e6), levels<float>(track, 1000)};
        } else if (sensor.quantity == Quantity::Traffic) {
            values = {describe("B", NumberType::Uint64), totals(track, curve, 1)};
            results::set_metric(node,
                                fmt("{}_{}", name_of(sensor.device), sensor.name.contains("READ") ? "read" : "write"),
                                curve.total());
        } else if (sensor.quantity == Quantity::Memory) {
            values = {describe("B", NumberType::Uint64), levels<std::uint64_t>(track)};
            results::set_metric(node, fmt("{}_mem", prefix), std::round(mean));
            (sensor.device == Device::Gpu ? curves_.gpu_memory : curves_.memory).add(curve);
        } else {
            auto percents = sensor.quantity == Quantity::BusyTime ? rates(curve) : levels<float>(track);
            for (auto& percent : percents) percent = std::min(percent, 100.0F); // microseconds round either way
            values = {describe("%", NumberType::Float32), std::move(percents)};
            results::set_metric(node, fmt("{}_util", prefix), std::min(mean, 100.0));
            if (sensor.device != Device::Cpu) return;
            curves_.cpu_percent.add(curve);
            ++cpus_;
        }
    }

    std::optional<results::Node> sensor_node(std::size_t at) {
        const auto& sensor = header_->sensors[at];
        const auto& track = round_->tracks[at];
        report_gaps(sensor, track);
        auto curve = curve_of(sensor, track);
        const bool needs_two = sensor.tells_energy() || sensor.quantity == Quantity::BusyTime;
        if (track.times.empty() || (needs_two && curve.empty())) return std::nullopt;
        if (sensor.role == Role::Mirror && curve.total() == 0) {
            remarks_->note(
                fmt("{} on {} mirrors another die's counter, so it is counted once.", sensor.name, header_->host));
            return std::nullopt;
        }
        results::Node node{.id = results::safe_name(sensor.name),
                           .level = results::Level::Sensor,
                           .device = std::string(name_of(sensor.device)),
                           .attributes = {sensor.facts.begin(), sensor.facts.end()}};
        results::set_metric(node, "runtime", runtime_);
        if (sensor.tells_energy()) add_energy(node, at, std::move(curve));
        else add_other(node, sensor, track, curve);
        return node;
    }

    const meter::JournalHeader* header_;
    meter::RoundRecord* round_;
    Remarks* remarks_;
    std::span<const Nanoseconds> rows_;
    double runtime_;
    results::Series times_;
    HostCurves curves_;
    int cpus_ = 0;
};

} // namespace

void Remarks::note(std::string text) {
    if (!std::ranges::contains(notes, text)) notes.push_back(std::move(text));
}

void Remarks::warn(const std::string& text) {
    if (!std::ranges::contains(notes, text)) warnings.push_back(text);
    note(text);
}

HostRound analyse_host(const meter::JournalHeader& header, meter::RoundRecord& round, Remarks& remarks) {
    return HostAnalyst(header, round, remarks).analyse();
}

results::Numbers as_seconds(std::span<const Nanoseconds> times, Nanoseconds origin, bool is_ascending) {
    constexpr double longest_narrow = 1024; // where float32 has steps of 0.1 ms
    std::vector<double> wide;
    wide.reserve(times.size());
    for (const auto time : times) wide.push_back(in_seconds(time - origin));
    if (!wide.empty() && std::ranges::max(wide) >= longest_narrow) return wide;
    std::vector<float> narrow;
    narrow.reserve(wide.size());
    for (const auto time : wide) narrow.push_back(static_cast<float>(time));
    if (is_ascending && std::ranges::adjacent_find(narrow) != narrow.end()) return wide;
    return narrow;
}

} // namespace stint::analysis
