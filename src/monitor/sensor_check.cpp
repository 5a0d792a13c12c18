#include "monitor/sensor_check.hpp"

#include "analysis/host_round.hpp"
#include "core/text.hpp"
#include "meter/cuda_load.hpp"
#include "meter/sampler.hpp"
#include "monitor/sensor_choice.hpp"
#include "os/poller.hpp"

#include <algorithm>
#include <thread>

namespace stint::monitor {
namespace {

using std::chrono::milliseconds;
using Sources = std::vector<meter::Source>;
using Load = std::function<Result<>(os::Tick until)>;

constexpr std::array burst_lengths{milliseconds(500), milliseconds(1000), milliseconds(2000)};
constexpr int bursts_of_each = 3;
// No multiple of a sensor's period, so that the bursts meet its updates at different points.
constexpr milliseconds rest_between{730};
constexpr milliseconds past_a_step{175};
// Read more often, a GPU's counter holds up the card's own sampling.
constexpr milliseconds counter_gap{10};

bool is_energy_counter(const meter::Sensor& sensor) {
    return sensor.quantity == meter::Quantity::Energy && sensor.role != meter::Role::Estimate &&
           (sensor.counts_in_total() || sensor.role == meter::Role::Anchor);
}

bool has_energy_counter(const meter::Source& source) { return std::ranges::any_of(source.sensors, is_energy_counter); }

// Of that GPU, or with no name of the CPUs and memory.
Sources energy_sources(const Settings& settings, const std::string& gpu) {
    Words unheard;
    auto found = find_sensors(settings, Filters::Ignored, unheard);
    std::erase_if(found.sources, [&](const meter::Source& source) {
        if (!source.board) return !gpu.empty() || !has_energy_counter(source);
        return found.boards[*source.board].uuid != gpu ||
               std::ranges::none_of(source.sensors, &meter::Sensor::tells_energy);
    });
    return std::move(found.sources);
}

// A counter moves in steps, each of which tells the energy until then.
meter::Curve follow_counters(Sources& sources, const std::stop_token& stop) {
    std::erase_if(sources, std::not_fn(has_energy_counter));
    meter::Curve curve;
    for (std::uint64_t last = 0; !stop.stop_requested(); os::pause_for(counter_gap)) {
        const auto now = os::tick();
        std::uint64_t sum = 0;
        bool is_whole = true;
        for (auto& source : sources) {
            std::vector<meter::Reading> readings(source.sensors.size());
            source.read(now, readings);
            for (std::size_t at = 0; at < readings.size(); ++at) {
                if (!is_energy_counter(source.sensors[at])) continue;
                sum += readings[at].value;
                is_whole = is_whole && readings[at].has_value();
            }
        }
        if (is_whole && std::exchange(last, sum) != sum)
            curve.add_point(now.time_since_epoch(), static_cast<double>(sum) / 1e6);
    }
    return curve;
}

// A step of the counter that holds an end of the burst holds some rest too. So this counts from well before the burst
// until well after it, and takes away what the device draws at rest on each side.
double counted_burst(const meter::Curve& counted, meter::Nanoseconds from, meter::Nanoseconds to) {
    const auto before = counted.mean_between(from - rest_between + past_a_step, from - past_a_step);
    const auto after = counted.mean_between(to + past_a_step, to + rest_between - past_a_step);
    return counted.between(from - past_a_step, to + past_a_step) - ((before + after) * in_seconds(past_a_step));
}

Result<meter::Curve> sample_as_monitor(Sources sources, const Settings& settings, const std::stop_token& stop) {
    meter::JournalHeader header{.host = os::host_name()};
    for (const auto& source : sources) std::ranges::copy(source.sensors, std::back_inserter(header.sensors));
    const auto board = sources.front().board;
    const auto file = TRY(os::file_in_memory(""));
    meter::JournalWriter journal(TRY(os::duplicate(file.get())), header);
    const std::chrono::duration<double> period(settings.number("sampling_period").value_or(1));
    meter::Sampler sampler(std::move(sources), std::chrono::round<meter::Nanoseconds>(period), journal);
    if (board) sampler.watch_board(*board);
    sampler.watch_energy_closely(true);
    for (sampler.begin_round(); !stop.stop_requested(); sampler.advance()) {
        TRY(journal.flush());
        std::this_thread::sleep_until(sampler.next_time());
    }
    sampler.mark_end();
    TRY(journal.flush());
    auto recorded = TRY(meter::read_journal(fmt("/proc/self/fd/{}", file.get()), meter::Reach::Everything));
    if (recorded.rounds.empty()) return fail(Fault::System, "no sample was recorded");
    analysis::Remarks remarks;
    return analysis::analyse_host(recorded.header, recorded.rounds[0], remarks).curves.energy;
}

Result<> load_cpus(os::Tick until) {
    std::vector<std::jthread> threads(os::allowed_cpus().size());
    for (auto& thread : threads) {
        thread = std::jthread([until] {
            while (os::tick() < until) {}
        });
    }
    return {};
}

Result<std::vector<CheckedRegion>> check_device(const Settings& settings, const std::string& gpu, const Load& load) {
    auto ours = energy_sources(settings, gpu);
    auto theirs = energy_sources(settings, gpu);
    if (std::ranges::none_of(ours, has_energy_counter))
        return fail(Fault::Missing, "there is no energy counter to read");
    std::vector<std::tuple<Duration, meter::Nanoseconds, meter::Nanoseconds>> bursts;
    meter::Curve counted;
    Result<meter::Curve> reported;
    {
        const std::jthread counting([&](const std::stop_token& stop) { counted = follow_counters(theirs, stop); });
        const std::jthread sampling(
            [&](const std::stop_token& stop) { reported = sample_as_monitor(std::move(ours), settings, stop); });
        for (const auto length : burst_lengths) {
            for (int burst = 0; burst < bursts_of_each; ++burst) {
                os::pause_for(rest_between);
                const auto began = os::tick();
                TRY(load(began + length));
                bursts.emplace_back(length, began.time_since_epoch(), os::tick().time_since_epoch());
            }
        }
        os::pause_for(rest_between);
    }
    const auto energy = TRY(std::move(reported));
    std::vector<CheckedRegion> regions;
    for (const auto& [length, from, to] : bursts) {
        if (counted.between(from, to) <= 0) return fail(Fault::System, "the energy counter does not move");
        regions.push_back({length, counted_burst(counted, from, to), energy.between(from, to)});
    }
    return regions;
}

} // namespace

Result<std::vector<CheckedDevice>> check_sensors(const Settings& settings, Words& warnings) {
    const auto found = find_sensors(settings, Filters::Ignored, warnings);
    if (const auto advice = meter::advice_on_locked_counters(found)) warnings.push_back(*advice);
    std::vector<CheckedDevice> devices;
    const auto add = [&](std::string name, Result<std::vector<CheckedRegion>> regions) {
        if (regions) devices.push_back({std::move(name), std::move(*regions)});
        else warnings.push_back(fmt("{} cannot be checked: {}", name, regions.error().what));
    };
    add("CPU", check_device(settings, "", load_cpus));
    if (std::ranges::contains(found.boards, meter::Board::Vendor::Nvidia, &meter::Board::vendor)) {
        auto cuda = meter::CudaLoad::prepare();
        const auto load = [&](os::Tick until) { return cuda->run_until(until); };
        add("GPU", cuda ? check_device(settings, cuda->uuid(), load) : std::unexpected(cuda.error()));
    }
    if (devices.empty()) return fail(Fault::System, "no sensor here can be checked", "it takes RAPL, or an NVIDIA GPU");
    return devices;
}

} // namespace stint::monitor
