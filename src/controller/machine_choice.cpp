#include "controller/machine_choice.hpp"

#include "azure/sizes.hpp"
#include "offers/packing.hpp"

namespace stint::controller {
namespace {

// Over the peak of memory, and over the mean of CPUs.
constexpr double headroom = 1.25;
// What the system and Azure's own processes take.
constexpr double reserved_mebibytes = 1024;
constexpr double least_saving = 0.1;

// Absent if the partition cannot hold the job. One with no price comes after all that have one.
std::optional<std::pair<double, std::uint64_t>> price_on(const Partition& partition, JobSpec spec) {
    offers::spread(spec.resources, partition.machine);
    if (!offers::check_fit(partition, spec)) return std::nullopt;
    const auto& machine = partition.machine;
    const auto nodes = spec.resources.nodes;
    return std::pair(machine.hourly ? static_cast<double>(machine.hourly->millionths) * nodes
                                    : std::numeric_limits<double>::max(),
                     std::uint64_t{machine.cpus} * nodes);
}

} // namespace

const Partition* cheapest_instead(const JobSpec& spec, const std::vector<Partition>& partitions) {
    const auto usual = std::ranges::find_if(partitions, &Partition::is_default);
    if (usual == partitions.end()) return nullptr;
    // A quota or a time limit is no reason to pay for larger nodes.
    auto unlimited = *usual;
    unlimited.quota.reset();
    unlimited.longest_time.reset();
    if (price_on(unlimited, spec)) return nullptr;
    const Partition* cheapest = nullptr;
    for (const auto& other : partitions) {
        // Nobody should meet a preemption, or someone's own machine, without having asked for it.
        if (other.service != usual->service || !other.is_up || other.is_instance || other.nodes.empty() ||
            (other.machine.is_spot && !usual->machine.is_spot) || other.pool.value_or(Pool{}).is_windows)
            continue;
        if (const auto price = price_on(other, spec);
            price && (cheapest == nullptr || price < price_on(*cheapest, spec)))
            cheapest = &other;
    }
    return cheapest;
}

std::optional<MachineKind> cheaper_size(const protocol::Run& run, const std::vector<MachineKind>& sizes) {
    const auto& job = run.job;
    const auto lease = job.lease.value_or(Lease{});
    const auto wall = job.run_time(job.ended.value_or(Instant{}));
    if (job.state != State::Completed || !lease.machine.hourly || lease.machine.gpus != 0 ||
        job.spec.resources.nodes > 1 || wall <= Duration{})
        return std::nullopt;
    // Steps may have run at the same time.
    double mebibytes = 0;
    Duration busy{};
    for (const auto& step : run.steps) {
        for (const auto& task : step.usage) {
            mebibytes += static_cast<double>(task.peak_memory.count) / (1U << 20U);
            busy += task.user_cpu + task.system_cpu;
        }
    }
    if (mebibytes == 0) return std::nullopt;
    auto to_beat = lease.hourly_millionths() * (1 - least_saving);
    std::optional<MachineKind> best;
    for (const auto& size : sizes) {
        const auto price = static_cast<double>(size.hourly.value_or(Money{}).millionths);
        if (price <= 0 || price >= to_beat || size.is_spot != lease.machine.is_spot || size.gpus != 0 ||
            azure::is_burstable(size.name) || size.cpus < headroom * in_hours(busy) / in_hours(wall) ||
            static_cast<double>(size.memory.count) < (headroom * mebibytes) + reserved_mebibytes)
            continue;
        best = size;
        to_beat = price;
    }
    return best;
}

} // namespace stint::controller
