#include "agent/cpu_binding.hpp"

#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::agent {
namespace {

using Unit = protocol::CpuBinding::Unit;

// The number of the core, socket or NUMA node that a CPU is in. A core has that of its first thread.
std::uint32_t unit_of(std::uint32_t cpu, Unit unit) {
    const auto folder = fmt("/sys/devices/system/cpu/cpu{}", cpu);
    const auto number_in = [&](std::string_view file) {
        const auto text = os::read_file(fmt("{}/topology/{}", folder, file)).value_or("");
        return parse_number<std::uint32_t>(text.substr(0, text.find_first_not_of(digits)));
    };
    if (unit == Unit::Core) return number_in("thread_siblings_list").value_or(cpu);
    if (unit == Unit::Socket) return number_in("physical_package_id").value_or(0);
    if (unit != Unit::NumaNode) return cpu;
    for (const auto& name : os::list_directory(folder)) {
        if (name.starts_with("node")) return parse_number<std::uint32_t>(name.substr(4)).value_or(0);
    }
    return 0;
}

} // namespace

std::string mask_text(const Cpus& cpus) {
    std::vector<unsigned> nibbles(1);
    for (const auto cpu : cpus) {
        nibbles.resize(std::max<std::size_t>(nibbles.size(), (cpu / 4) + 1));
        nibbles[cpu / 4] |= 1U << (cpu % 4);
    }
    std::string text;
    for (const auto nibble : nibbles) text.insert(0, fmt("{:x}", nibble));
    return "0x" + text;
}

Result<std::vector<Cpus>> bind_tasks(const protocol::Launch& launch, const protocol::StartStep& request,
                                     const Cpus& share) {
    const auto& [unit, chosen] = std::tie(request.binding.unit, request.binding.chosen);
    const auto tasks = request.resources.task_count();
    if (unit == Unit::Step || unit == Unit::Job)
        return std::vector(tasks, !launch.bind_cpus ? Cpus{} : unit == Unit::Job ? launch.job.placement.cpus : share);
    // Where jobs are not bound, their CPUs are only slots, which are dealt round the real ones.
    const auto allowed = launch.bind_cpus ? share : os::allowed_cpus();
    const auto real = [&](std::uint32_t cpu) {
        return std::ranges::contains(allowed, cpu) || !std::ranges::contains(share, cpu)
                   ? cpu
                   : allowed[cpu % allowed.size()];
    };
    std::multimap<std::uint32_t, std::uint32_t> by_unit;
    for (const auto cpu : allowed) by_unit.emplace(unit_of(cpu, unit), cpu);
    Cpus in_order(share.size());
    std::ranges::transform(share, in_order.begin(), real);
    // So that a task of two CPUs has both threads of one core.
    if (launch.bind_cpus) std::ranges::stable_sort(in_order, {}, [](auto cpu) { return unit_of(cpu, Unit::Core); });

    const auto each = request.resources.cpus_per_task.value_or(1);
    std::vector<Cpus> bound(tasks);
    for (std::size_t task = 0; task < tasks; ++task) {
        auto units = chosen.empty() ? Cpus{} : chosen[task % chosen.size()];
        for (std::size_t at = 0; chosen.empty() && at < each; ++at)
            units.push_back(unit_of(in_order[((task * each) + at) % in_order.size()], unit));
        for (const auto number : units) {
            const auto [first, last] = by_unit.equal_range(unit == Unit::Thread ? real(number) : number);
            if (first == last)
                return fail(Fault::System, fmt("CPU binding outside of job step allocation, allocated CPUs are: {}.",
                                               mask_text(allowed)));
            for (const auto& entry : std::ranges::subrange(first, last)) bound[task].push_back(entry.second);
        }
    }
    return bound;
}

} // namespace stint::agent
