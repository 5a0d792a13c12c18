// RAPL through perf events, which some sites open to users while powercap stays root's.

#include "meter/discovery.hpp"
#include "meter/kernel_file.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace stint::meter {
namespace {

struct Event {
    os::Fd counter; // which the kernel widens, so that it never wraps
    double microjoules_each = 0;
};

std::optional<Event> open_event(const std::string& unit, std::string_view name, int cpu) {
    const auto type = parse_number<std::uint32_t>(read_word(unit + "/type"));
    const auto definition = read_word(fmt("{}/events/{}", unit, name));
    const auto scale = parse_number<double>(read_word(fmt("{}/events/{}.scale", unit, name)));
    constexpr std::string_view prefix = "event=";
    if (!type || !scale || !definition.starts_with(prefix)) return std::nullopt;
    perf_event_attr request{};
    request.type = *type;
    request.size = sizeof request;
    request.config = std::strtoull(&definition[prefix.size()], nullptr, 0);
    os::Fd counter(static_cast<int>(syscall(SYS_perf_event_open, &request, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!counter) return std::nullopt;
    return Event{std::move(counter), *scale * 1e6};
}

} // namespace

void find_perf_events(Discovery& found) {
    if (found.has_energy_of(Device::Cpu)) return;
    const auto unit = found.sysfs + "/bus/event_source/devices/power";
    Source source;
    std::vector<Event> events;
    std::size_t socket = 0;
    for (const auto cpu : cpus_in(read_word(unit + "/cpumask"))) { // one for each socket
        if (auto event = open_event(unit, "energy-pkg", cpu)) {
            events.push_back(std::move(*event));
            source.sensors.push_back({fmt("cpu_{0}_package-{0}", socket), "perf_rapl", Device::Cpu});
        }
        if (auto event = found.has_energy_of(Device::Ram) ? std::nullopt : open_event(unit, "energy-ram", cpu)) {
            events.push_back(std::move(*event));
            source.sensors.push_back({fmt("ram_{}_dram", socket), "perf_rapl", Device::Ram});
        }
        ++socket;
    }
    if (events.empty()) return;
    source.read = [events = std::move(events)](os::Tick, std::span<Reading> readings) {
        for (std::size_t at = 0; at < events.size(); ++at) {
            std::uint64_t count = 0;
            const bool got = read(events[at].counter.get(), &count, sizeof count) == sizeof count;
            const auto energy = static_cast<std::uint64_t>(static_cast<double>(count) * events[at].microjoules_each);
            readings[at] = Reading::of(got ? std::optional(energy) : std::nullopt);
        }
    };
    found.backends["Perf events RAPL"] = {{"source", unit}};
    found.sources.push_back(std::move(source));
}

} // namespace stint::meter
