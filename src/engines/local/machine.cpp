#include "engines/local/machine.hpp"

#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <numeric>
#include <sys/sysinfo.h>
#include <unistd.h>

namespace stint::engines::local {
namespace {

constexpr unsigned mebibyte_shift = 20;

template <class T> void tighten(std::optional<T>& limit, T value) { limit = std::min(limit.value_or(value), value); }

std::optional<std::uint64_t> number_in(const std::string& path, std::size_t place = 0) {
    const auto words = split_list(os::read_file(path).value_or(""), blanks);
    return place < words.size() ? parse_number<std::uint64_t>(words[place]) : std::nullopt;
}

void read_group(const std::string& folder, CgroupLimits& limits) {
    for (const auto* name : {"/memory.max", "/memory.limit_in_bytes"}) {
        if (const auto bytes = number_in(folder + name)) tighten(limits.memory, Mebibytes{*bytes >> mebibyte_shift});
    }
    const auto limit_cpus = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
        if (quota && period && *period > 0)
            tighten(limits.cpus, std::max(1U, static_cast<std::uint32_t>(*quota / *period)));
    };
    limit_cpus(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
    limit_cpus(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
}

// CUDA numbers the GPUs that a process may open from 0, whatever their device files are called.
Words discover_gpus() {
    constexpr std::string_view stem = "nvidia";
    Words gpus;
    for (const auto& name : os::list_directory("/dev")) {
        // access() also asks the device cgroup, and unlike open() it does not wake the GPU.
        if (name.starts_with(stem) && parse_number<unsigned>(std::string_view(name).substr(stem.size())) &&
            access(("/dev/" + name).c_str(), R_OK | W_OK) == 0) {
            gpus.push_back(std::to_string(gpus.size()));
        }
    }
    return gpus;
}

Mebibytes physical_memory() {
    struct sysinfo info{};
    sysinfo(&info);
    return {(info.totalram * info.mem_unit) >> mebibyte_shift};
}

} // namespace

std::size_t Machine::place_of(std::string_view node) const {
    const auto found = std::ranges::find(logical_nodes, node);
    return found == logical_nodes.end() ? 0 : static_cast<std::size_t>(found - logical_nodes.begin());
}

Mebibytes Machine::default_memory_per_cpu() const {
    return {std::max<std::uint64_t>(1, memory.count / cpus.size() / 2)};
}

const Words& Machine::gpus_for(const Resources& resources) const {
    return resources.visible_gpus ? *resources.visible_gpus : gpus;
}

CgroupLimits read_cgroup_limits(std::string_view membership, const std::string& root) {
    CgroupLimits limits;
    for (const auto line : split(membership, '\n')) {
        const auto [controllers, group] = cut(cut(line, ':').tail.value_or(""), ':');
        if (!group || !group->starts_with('/')) continue;
        // In a container the group's own folder is the root, which the walk up reaches too.
        for (std::string path(*group);; path = os::parent_directory(path)) {
            read_group(fmt("{}/{}{}", root, controllers, path), limits);
            if (path == "/") break;
        }
    }
    return limits;
}

Machine discover_machine(const MachineSettings& settings) {
    const auto limits = read_cgroup_limits(os::read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup");
    Machine machine{
        .name = os::host_name(),
        .boot = os::boot_id(),
        .cpus = os::allowed_cpus(),
        .memory = settings.memory.value_or(std::min(physical_memory(), limits.memory.value_or(physical_memory()))),
        .gpus = settings.gpus ? *settings.gpus : discover_gpus(),
        .features = settings.features};
    const auto allowed = static_cast<std::uint32_t>(machine.cpus.size());
    const auto count = settings.cpus.value_or(std::min(allowed, limits.cpus.value_or(allowed)));
    // With fewer, the system knows better than we do which CPUs are free; with more, they are only slots.
    machine.bind_cpus = settings.bind_cpus && count == allowed && settings.nodes == 1;
    machine.enforces_memory = settings.enforces_memory;
    while (settings.nodes > 1 && machine.logical_nodes.size() < settings.nodes)
        machine.logical_nodes.push_back(logical_node_name(machine.logical_nodes.size()));
    if (count != allowed) {
        machine.cpus.resize(count);
        std::iota(machine.cpus.begin(), machine.cpus.end(), 0U); // NOLINT(modernize-use-ranges)
    }
    return machine;
}

} // namespace stint::engines::local
