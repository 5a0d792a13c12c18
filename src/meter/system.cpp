// What perun takes from psutil: CPU use and frequency, memory, disks and network.
#include "meter/counter.hpp"
#include "meter/discovery.hpp"
#include "meter/processor.hpp"
#include "os/files.hpp"

#include <algorithm>
#include <array>

namespace stint::meter {
namespace {

using std::chrono::milliseconds;
using Traffic = std::array<std::uint64_t, 2>; // bytes read, and written

// These change slowly, or the kernel counts them coarsely, and at a period of 1 ms they would cost the most.
constexpr Pace unhurried{.shortest = milliseconds(10)};

Sensor sensor(std::string name, Device device, Quantity quantity) {
    return {std::move(name), "psutil", device, quantity, Role::Plain, {{"source", "procfs"}}};
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
    const auto at = text.find(key);
    if (at == std::string_view::npos) return std::nullopt;
    text.remove_prefix(at);
    return take_number(text);
}

template <class Visitor> void for_each_line(std::string_view text, const Visitor& visit) {
    while (!text.empty()) {
        const auto [line, rest] = cut(text, '\n');
        visit(line);
        text = rest.value_or("");
    }
}

void add_usage(Discovery& found, CpuLoad load) {
    Source source;
    for (const auto& cpu : load.cpus())
        source.sensors.push_back(sensor(fmt("CPU_USAGE_{}", cpu.number), Device::Cpu, Quantity::BusyTime));
    source.read = [load = std::move(load), last = std::optional<os::Tick>(),
                   busy = std::vector<double>(source.sensors.size())](os::Tick now,
                                                                      std::span<Reading> readings) mutable {
        const auto microseconds = 1e6 * in_seconds(now - std::exchange(last, now).value_or(now));
        const auto& cpus = load.at(now);
        for (std::size_t at = 0; at < cpus.size(); ++at)
            readings[at] = Reading::of(static_cast<std::uint64_t>(busy[at] += microseconds * cpus[at].busy));
    };
    found.sources.push_back(std::move(source));
}

// A VM has no cpufreq. Its frequency is in /proc/cpuinfo, which is slow to read and says the same each time.
void add_frequencies(Discovery& found, std::span<const CpuLoad::Cpu> cpus) {
    Source source{.pace = {.shortest = milliseconds(100)}};
    std::vector<std::optional<KernelFile>> files;
    const auto nominal = this_processor().megahertz.transform(
        [](double megahertz) { return static_cast<std::uint64_t>(std::llround(megahertz * 1000)); });
    for (const auto& cpu : cpus) {
        auto file =
            KernelFile::open(fmt("{}/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", found.sysfs, cpu.number));
        if (!file && !nominal) continue;
        files.push_back(file ? std::optional(std::move(*file)) : std::nullopt);
        source.sensors.push_back(sensor(fmt("CPU_FREQ_{}", cpu.number), Device::Cpu, Quantity::Frequency));
    }
    source.read = [files = std::move(files), nominal](os::Tick, std::span<Reading> readings) mutable {
        for (std::size_t at = 0; auto& file : files) readings[at++] = Reading::of(file ? file->number() : nominal);
    };
    found.sources.push_back(std::move(source));
}

void add_memory(Discovery& found) {
    auto file = KernelFile::open("/proc/meminfo");
    if (!file) return;
    constexpr std::size_t first_lines = 100;
    auto& facts = found.backends["PSUTIL"];
    facts["total_ram_byte"] = std::to_string(installed_memory().count);
    facts["available_ram_byte"] =
        std::to_string(1024 * number_after(file->text(first_lines), "MemAvailable:").value_or(0));
    Source source{.sensors = {sensor("RAM_USAGE", Device::Ram, Quantity::Memory)}, .pace = unhurried};
    source.sensors[0].facts.insert({{"total", facts["total_ram_byte"]}, {"available", facts["available_ram_byte"]}});
    source.read = [file = std::move(*file)](os::Tick, std::span<Reading> readings) mutable {
        const auto text = file.text(first_lines);
        const auto total = number_after(text, "MemTotal:");
        const auto available = number_after(text, "MemAvailable:");
        readings[0] = Reading::of(total && available ? std::optional(1024 * (*total - *available)) : std::nullopt);
    };
    found.sources.push_back(std::move(source));
}

// A sum falls when a device goes away, so it is treated as a counter.
void add_traffic(Discovery& found, std::string_view kind, Device device, std::move_only_function<Traffic()> sum) {
    found.sources.push_back({.sensors = {sensor(fmt("{}_READ_BYTES", kind), device, Quantity::Traffic),
                                         sensor(fmt("{}_WRITE_BYTES", kind), device, Quantity::Traffic)},
                             .pace = unhurried,
                             .read = [sum = std::move(sum), counters = std::array<Counter, 2>{Counter(), Counter()}](
                                         os::Tick, std::span<Reading> readings) mutable {
                                 const auto bytes = sum();
                                 for (std::size_t at = 0; at < bytes.size(); ++at)
                                     readings[at] = counters.at(at).take(bytes.at(at));
                             }});
}

// Whole disks only: a partition, a loop device or a RAID set repeats what its disks did.
void add_disks(Discovery& found) {
    auto file = KernelFile::open("/proc/diskstats");
    if (!file) return;
    auto disks = os::list_directory("/sys/block");
    std::erase_if(disks, [](const auto& name) { return !os::exists(fmt("/sys/block/{}/device", name)); });
    add_traffic(found, "DISK", Device::Disk, [file = std::move(*file), disks] mutable {
        constexpr std::uint64_t sector = 512;
        Traffic sum{};
        for_each_line(file.text(), [&](std::string_view line) {
            line.remove_prefix(std::min(line.size(), line.find_first_not_of(" 0123456789")));
            const auto name = cut(line, ' ').head;
            if (!std::ranges::contains(disks, name)) return;
            line.remove_prefix(name.size());
            std::array<std::uint64_t, 7> fields{};
            for (auto& field : fields) field = take_number(line);
            sum = {sum[0] + (sector * fields[2]), sum[1] + (sector * fields[6])};
        });
        return sum;
    });
}

void add_network(Discovery& found) {
    auto file = KernelFile::open("/proc/net/dev");
    if (!file) return;
    add_traffic(found, "NET", Device::Net, [file = std::move(*file)] mutable {
        Traffic sum{};
        for_each_line(file.text(), [&](std::string_view line) {
            auto numbers = cut(line, ':').tail.value_or("");
            std::array<std::uint64_t, 9> fields{};
            for (auto& field : fields) field = take_number(numbers);
            sum = {sum[0] + fields[0], sum[1] + fields[8]};
        });
        return sum;
    });
}

} // namespace

void find_system(Discovery& found) {
    found.backends["PSUTIL"] = {{"source", "procfs"}};
    CpuLoad load(found.load);
    const auto cpus = load.cpus();
    add_usage(found, std::move(load));
    add_frequencies(found, cpus);
    for (const auto add : {add_memory, add_disks, add_network}) add(found);
}

} // namespace stint::meter
