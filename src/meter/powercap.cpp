// RAPL through /sys/class/powercap.
#include "meter/counter.hpp"
#include "meter/discovery.hpp"
#include "meter/kernel_file.hpp"
#include "meter/processor.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <ctime>

namespace stint::meter {
namespace {

constexpr std::string_view zone_prefix = "intel-rapl:"; // which leaves out intel-rapl-mmio, a second view of the same

struct Zone {
    KernelFile file;
    Counter counter;
    std::optional<std::size_t> twin; // an earlier die of its package, until their counters are seen to differ
    int disagreements = 0;
    std::optional<std::uint64_t> first;
};

// Subzones are listed beside their parents, inside them, or both.
std::map<std::string, std::string> zone_folders(const std::string& root) {
    std::map<std::string, std::string> folders;
    for (const auto& name : os::list_directory(root)) {
        if (!name.starts_with(zone_prefix)) continue;
        const auto folder = folders[name] = fmt("{}/{}", root, name);
        for (const auto& inner : os::list_directory(folder)) {
            if (inner.starts_with(zone_prefix)) folders.emplace(inner, fmt("{}/{}", folder, inner));
        }
    }
    return folders;
}

// Core and uncore lie inside the package.
std::optional<Device> device_of(std::string_view zone_name) {
    if (zone_name.contains("package")) return Device::Cpu;
    if (zone_name.contains("dram")) return Device::Ram;
    return zone_name == "psys" ? std::optional(Device::Other) : std::nullopt;
}

Nanoseconds time_asleep() {
    timespec since_boot{};
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return Seconds(since_boot.tv_sec) + Nanoseconds(since_boot.tv_nsec) - os::tick().time_since_epoch();
}

// Two reads of one counter are a moment apart, so they agree only nearly, and not at all across a wrap.
void hide_if_mirrored(Zone& zone, Reading& reading, const Reading& twin) {
    constexpr std::uint64_t tolerance = 2'000'000;
    if (!reading.has_value()) return;
    const auto first = zone.first.value_or(reading.value);
    zone.first = first;
    if (twin.has_value()) {
        const auto apart = std::max(reading.value, twin.value) - std::min(reading.value, twin.value);
        zone.disagreements = apart > tolerance ? zone.disagreements + 1 : 0;
    }
    if (zone.disagreements > 1) zone.twin.reset();
    else reading.value = first;
}

void read_zones(std::vector<Zone>& zones, std::span<Reading> readings) {
    for (std::size_t at = 0; at < zones.size(); ++at) {
        auto& zone = zones[at];
        readings[at] = zone.counter.take(zone.file.number());
        if (const auto twin = zone.twin) hide_if_mirrored(zone, readings[at], readings[*twin]);
    }
}

} // namespace

void find_powercap(Discovery& found) {
    Source source;
    std::vector<Zone> zones;
    std::map<std::string, std::size_t> first_dies; // by package
    for (const auto& [id, folder] : zone_folders(found.sysfs + "/class/powercap")) {
        const auto name = read_word(folder + "/name");
        const auto device = device_of(name);
        if (!device) continue;
        auto file = KernelFile::open(folder + "/energy_uj");
        if (!file && errno == EACCES && found.locked_counter.empty()) found.locked_counter = folder + "/energy_uj";
        if (!file) continue;
        auto range = parse_number<std::uint64_t>(read_word(folder + "/max_energy_range_uj"));
        if (range == 0U) range.reset();
        auto& zone = zones.emplace_back(std::move(*file), Counter(range));
        if (const auto die = name.find("-die-"); die != std::string::npos) {
            const auto [first, is_first] = first_dies.emplace(name.substr(0, die), zones.size() - 1);
            if (!is_first) zone.twin = first->second;
        }
        source.pace.longest = std::min(source.pace.longest, zone.counter.longest_gap());
        source.sensors.push_back(
            {.name = fmt("{}_{}_{}", name_of(*device), std::strtoul(&id[zone_prefix.size()], nullptr, 16), name),
             .backend = "powercap_rapl",
             .device = *device,
             .role = zone.twin ? Role::Mirror : Role::Plain,
             .facts = {{"brand_raw", this_processor().model_name}, {"zone", id}}});
        if (range) source.sensors.back().facts["max_energy_range_uj"] = std::to_string(*range);
    }
    if (zones.empty()) return;
    source.read = [zones = std::move(zones), asleep = time_asleep()](os::Tick, std::span<Reading> readings) mutable {
        // A suspend resets the counters, which would pass for a wrap.
        if (const auto before = std::exchange(asleep, time_asleep()); asleep - before > Seconds(1)) {
            for (auto& zone : zones) zone.counter.distrust();
        }
        read_zones(zones, readings);
    };
    found.backends["Powercap RAPL"] = {{"brand_raw", this_processor().model_name}};
    found.sources.push_back(std::move(source));
}

} // namespace stint::meter
