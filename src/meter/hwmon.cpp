// Power gauges and energy counters in /sys/class/hwmon.
#include "meter/counter.hpp"
#include "meter/discovery.hpp"
#include "meter/kernel_file.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::meter {
namespace {

struct Channel {
    KernelFile file;
    std::optional<Counter> counter;
};

// Only what is known to be a whole CPU or GPU, and that nothing else measures, may count in a total.
Device device_of(const Discovery& found, std::string_view chip, const std::string& label) {
    const auto unless_measured = [&](Device device) { return found.has_energy_of(device) ? Device::Other : device; };
    if (chip == "amdgpu") return unless_measured(Device::Gpu);
    if (label.starts_with("cpu") || label.starts_with("esocket")) return unless_measured(Device::Cpu);
    if (label.starts_with("grace")) return Device::Socket;
    return label.starts_with("sysio") ? Device::SysIo : Device::Other;
}

// Of one channel, a counter is better than a gauge, and a gauge's present value than its average.
bool has_better(const std::string& folder, std::string_view channel, std::string_view ending) {
    if (!channel.starts_with("power")) return false;
    const auto number = channel.substr(channel.find_first_of(digits));
    return os::exists(fmt("{}/energy{}_input", folder, number)) ||
           (ending == "average" && !read_word(fmt("{}/{}_input", folder, channel)).empty());
}

void add_chip(const Discovery& found, const std::string& id, const std::string& folder, Source& source,
              std::vector<Channel>& channels) {
    const auto chip = read_word(fmt("{}/class/hwmon/{}/name", found.sysfs, id));
    for (const auto& file_name : list_in_order(folder)) {
        const auto [channel, ending] = cut(file_name, '_');
        const bool is_counter = channel.starts_with("energy") && ending == "input";
        const bool is_gauge = channel.starts_with("power") && (ending == "input" || ending == "average");
        if ((!is_counter && !is_gauge) || channel.find_first_of(digits) == std::string::npos ||
            has_better(folder, channel, ending.value_or("")))
            continue;
        auto label = read_word(fmt("{}/{}_label", folder, channel));
        if (label.empty()) label = read_word(fmt("{}/{}_oem_info", folder, channel));
        auto prefix = lowercase(label);
        std::ranges::replace(prefix, ' ', '_');
        auto file = KernelFile::open(fmt("{}/{}", folder, file_name));
        if (!file || prefix.starts_with("ecore") || !file->number()) continue; // a socket's cores number hundreds
        channels.push_back({std::move(*file), is_counter ? std::optional(Counter()) : std::nullopt});
        source.sensors.push_back({.name = fmt("{}{}{}_{}", prefix, prefix.empty() ? "" : "_", id, channel),
                                  .backend = "hwmon",
                                  .device = device_of(found, chip, prefix),
                                  .quantity = is_counter ? Quantity::Energy : Quantity::Power,
                                  .facts = {{"hwmon_device", id}, {"chip", chip}, {"device_name", label}}});
    }
}

} // namespace

void find_hwmon(Discovery& found) {
    // Some chips answer over a slow bus.
    Source source{.pace = {.shortest = std::chrono::milliseconds(50)}};
    std::vector<Channel> channels;
    for (const auto& id : list_in_order(found.sysfs + "/class/hwmon")) {
        const auto folder = fmt("{}/class/hwmon/{}", found.sysfs, id);
        const auto before = channels.size();
        add_chip(found, id, folder, source, channels);
        if (channels.size() == before) add_chip(found, id, folder + "/device", source, channels); // ACPI's meters
    }
    if (channels.empty()) return;
    source.read = [channels = std::move(channels)](os::Tick, std::span<Reading> readings) mutable {
        for (std::size_t at = 0; at < channels.size(); ++at) {
            auto& [file, counter] = channels[at];
            readings[at] = counter ? counter->take(file.number()) : Reading::of(file.number());
        }
    };
    found.backends["Hardware Monitor"] = {{"source", found.sysfs + "/class/hwmon"}};
    found.sources.push_back(std::move(source));
}

} // namespace stint::meter
