#include "agent/job_meter.hpp"

#include "meter/regions.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::agent {
namespace {

constexpr std::size_t most_regions = 200;
constexpr Duration first_save = Seconds(5);
constexpr Duration longest_between_saves = std::chrono::minutes(5);

Microjoules amount_of(const std::optional<EnergyPart>& part) { return part.value_or(EnergyPart{}).amount; }

std::optional<EnergyPart> part_of_gain(std::optional<EnergyPart> now, const std::optional<EnergyPart>& before,
                                       double fraction) {
    if (!now || fraction <= 0) return std::nullopt;
    const auto gain = now->amount.count - std::min(now->amount.count, amount_of(before).count);
    now->amount.count = static_cast<std::uint64_t>(static_cast<double>(gain) * fraction);
    return now;
}

} // namespace

JobMeter::JobMeter(const protocol::Launch& launch)
    : link_(launch.meter,
            {static_cast<std::uint32_t>(launch.job.placement.cpus.size()), launch.job.placement.gpus,
             launch.has_whole_node, Bytes{launch.job.placement.memory.count << 20U}},
            launch.awaits_meter),
      regions_folder_(launch.regions_folder),
      profile_{.host = launch.job.placement.node,
               .started = os::now(),
               .cpus = static_cast<std::uint32_t>(launch.job.placement.cpus.size()),
               .gpus = static_cast<std::uint32_t>(launch.job.placement.gpus.size()),
               .memory = launch.job.placement.memory},
      next_save_(first_save) {}

Duration JobMeter::age() const { return std::chrono::floor<Duration>(os::tick() - began_); }

void JobMeter::enquire(const meter::Enquire& enquiry) {
    auto account = link_.enquire(enquiry);
    // Steps that overlap hold more than the job has, and must not be given more than it used.
    Holding all;
    for (const auto& [id, step] : steps_) all = {all.cpus + step.cpus, all.gpus + step.gpus};
    all = {std::max<double>({all.cpus, static_cast<double>(profile_.cpus), 1}),
           std::max<double>({all.gpus, static_cast<double>(profile_.gpus), 1})};
    const auto before = profile_.energy.value_or(Energy{});
    for (auto& [id, step] : steps_) {
        add_to(step.energy, account.energy.transform([&, cpus = step.cpus, gpus = step.gpus](const Energy& now) {
            return Energy{part_of_gain(now.cpu, before.cpu, cpus / all.cpus),
                          part_of_gain(now.memory, before.memory, cpus / all.cpus),
                          part_of_gain(now.gpu, before.gpu, profile_.gpus > 0 ? gpus / all.gpus : cpus / all.cpus)};
        }));
    }
    profile_.energy = std::move(account.energy);
    profile_.notes = std::move(account.notes);
    gpu_time_ = account.gpu_time;
}

void JobMeter::add_point(Duration cpu_time) {
    const auto energy = profile_.energy.value_or(Energy{});
    thinning_.add(profile_.points, {age(), amount_of(energy.cpu), amount_of(energy.memory), amount_of(energy.gpu),
                                    cpu_time, gpu_time_, memory_});
}

std::optional<Profile> JobMeter::sample(Duration cpu_time, Bytes memory) {
    const auto now = age();
    cpu_time = std::max(cpu_time, cpu_time_); // a process that nobody waited for takes its time with it
    const auto busy = std::chrono::duration<double>(cpu_time - std::exchange(cpu_time_, cpu_time)) /
                      std::max(now - std::exchange(sampled_at_, now), Duration(1));
    enquire({.busy_cpus = busy, .memory_in_use = memory});
    memory_ = memory;
    add_point(cpu_time);
    if (now < next_save_) return std::nullopt;
    next_save_ = now + std::clamp(now / 10, first_save, longest_between_saves);
    return profile_;
}

void JobMeter::note_suspension() { enquire({.busy_cpus = 0}); }

void JobMeter::add_regions() {
    meter::Curve energy;
    const auto origin = began_.time_since_epoch();
    if (profile_.energy) {
        energy.add_point(origin, 0);
        for (const auto& point : profile_.points)
            energy.add_point(origin + point.at,
                             point.cpu_energy.joules() + point.memory_energy.joules() + point.gpu_energy.joules());
    }
    auto& totals = profile_.regions = meter::read_totals(regions_folder_);
    for (const auto& [name, calls] : meter::read_calls(regions_folder_, os::host_name(), profile_.notes)) {
        const auto within = meter::calls_within(calls, {}, origin + age());
        meter::add_to(totals, meter::total_of(name, within, meter::shares_of(within, energy)));
    }
    os::remove_tree(regions_folder_);
    std::ranges::sort(totals, std::greater(), &RegionTotal::time);
    if (totals.size() <= most_regions) return;
    profile_.notes.push_back(fmt("Only the {} longest of {} regions are kept.", most_regions, totals.size()));
    totals.resize(most_regions);
}

Profile JobMeter::finish(Duration cpu_time) {
    enquire({.is_last = true});
    const bool has_regions = os::exists(regions_folder_);
    if (!profile_.points.empty() || has_regions) add_point(std::max(cpu_time, cpu_time_));
    if (has_regions) add_regions();
    return profile_;
}

void JobMeter::begin_step(StepId step, std::size_t cpus, std::size_t gpus) {
    enquire({});
    steps_[step] = {static_cast<double>(cpus), static_cast<double>(gpus)};
}

std::optional<Energy> JobMeter::end_step(StepId step) {
    enquire({});
    auto energy = energy_of(step);
    steps_.erase(step);
    return energy;
}

std::optional<Energy> JobMeter::energy_of(StepId step) const {
    const auto found = steps_.find(step);
    auto energy = step == StepId::Batch ? profile_.energy : found != steps_.end() ? found->second.energy : std::nullopt;
    if (energy) energy->basis.clear(); // the job has it
    return energy;
}

} // namespace stint::agent
