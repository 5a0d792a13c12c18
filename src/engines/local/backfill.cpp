#include "engines/local/backfill.hpp"

#include <algorithm>
#include <set>

namespace stint::engines::local {
namespace {

constexpr Instant never = Instant::max();
constexpr Instant the_present = Instant::min(); // even a job past its limit still holds what it has

std::size_t cpus_wanted(const Machine& machine, const Resources& resources) {
    return std::max<std::size_t>(resources.cpu_count(), resources.exclusive ? machine.cpus.size() : 0);
}

Mebibytes memory_wanted(const Machine& machine, const Resources& resources) {
    if (!resources.memory) return {};
    if (resources.memory->amount == Mebibytes{}) return machine.memory;
    return resources.memory_for(resources.cpu_count());
}

} // namespace

Result<> check_fit(const Machine& machine, const JobSpec& spec) {
    const auto& wanted = spec.resources;
    if (wanted.nodes > 1)
        return fail(Fault::TooManyNodes, fmt("the job needs {} nodes, and this machine is one", wanted.nodes));
    if (wanted.cpu_count() > machine.cpus.size()) {
        return fail(Fault::TooManyCpus,
                    fmt("the job needs {} CPUs, and this machine has {}", wanted.cpu_count(), machine.cpus.size()));
    }
    if (const auto memory = memory_wanted(machine, wanted); memory > machine.memory) {
        return fail(Fault::TooMuchMemory,
                    fmt("the job needs {} MiB, and this machine has {} MiB", memory.count, machine.memory.count));
    }
    if (const auto gpus = machine.gpus_for(wanted).size(); wanted.gpus > gpus) {
        return fail(Fault::TooManyGpus, fmt("the job needs {} GPU(s), and {} has {}", wanted.gpus,
                                            wanted.visible_gpus ? "CUDA_VISIBLE_DEVICES" : "this machine", gpus));
    }
    return {};
}

Backfill::Backfill(const Machine& machine, const ActiveJobs& active, Instant now) : machine_(&machine), now_(now) {
    for (const auto* job : active) {
        Holder holder{job->placement, job->expected_end(now).value_or(never)};
        if (job->state == State::Completing) holder.until = now;
        if (job->state == State::Suspended) { // it gives up its CPUs, but not its memory or GPUs
            holder.placement.cpus.clear();
            holder.until = never;
        }
        holders_.push_back(std::move(holder));
    }
    free_ = free_at(the_present);
}

Backfill::Free Backfill::free_at(Instant time) const {
    Free free{.memory = static_cast<std::int64_t>(machine_->memory.count)};
    std::vector<std::uint32_t> busy;
    for (const auto& [placement, until] : holders_) {
        if (until <= time) continue;
        busy.insert(busy.end(), placement.cpus.begin(), placement.cpus.end());
        free.memory -= static_cast<std::int64_t>(placement.memory.count);
        free.busy_gpus.insert(free.busy_gpus.end(), placement.gpus.begin(), placement.gpus.end());
    }
    std::ranges::sort(busy);
    std::ranges::set_difference(machine_->cpus, busy, std::back_inserter(free.cpus));
    // A resumed job, or one from before the machine changed, counts even if its CPUs are not its own.
    free.cpus.resize(machine_->cpus.size() - std::min(busy.size(), machine_->cpus.size()));
    return free;
}

std::optional<Placement> Backfill::fit(const JobSpec& spec, const Free& free) const {
    const auto cpus = cpus_wanted(*machine_, spec.resources);
    const auto memory = memory_wanted(*machine_, spec.resources);
    if (cpus > free.cpus.size() || std::cmp_greater(memory.count, free.memory)) return std::nullopt;
    Words gpus;
    const auto& pool = machine_->gpus_for(spec.resources);
    for (const auto& gpu : pool) {
        if ((spec.resources.exclusive || gpus.size() < spec.resources.gpus) &&
            !std::ranges::contains(free.busy_gpus, gpu)) {
            gpus.push_back(gpu);
        }
    }
    if (gpus.size() < spec.resources.gpus) return std::nullopt;
    return Placement{machine_->name,
                     {free.cpus.begin(), free.cpus.begin() + static_cast<std::ptrdiff_t>(cpus)},
                     memory,
                     std::move(gpus),
                     machine_->boot};
}

Instant Backfill::first_room(const JobSpec& spec) const {
    std::vector<Instant> ends;
    ends.reserve(holders_.size());
    for (const auto& holder : holders_) ends.push_back(holder.until);
    std::ranges::sort(ends);
    const auto room = std::ranges::partition_point(ends, [&](Instant end) { return !fit(spec, free_at(end)); });
    return room == ends.end() ? never : *room;
}

std::optional<Instant> Backfill::room_at(const JobSpec& spec) const {
    if (fit(spec, free_)) return now_;
    const auto time = first_room(spec);
    return time == never ? std::nullopt : std::optional(std::max(time, now_));
}

bool Backfill::leaves_room(const JobSpec& waiting) const {
    if (reserved_at_ != never) return fit(waiting, free_at(reserved_at_)).has_value();
    // With no date, a job may take only what the waiting one has to spare right now.
    const auto& taken = holders_.back().placement;
    const auto& wanted = waiting.resources;
    const auto free = free_at(the_present);
    return (taken.gpus.empty() || wanted.gpus == 0) && free.cpus.size() >= cpus_wanted(*machine_, wanted) &&
           (taken.memory == Mebibytes{} || std::cmp_greater_equal(free.memory, memory_wanted(*machine_, wanted).count));
}

std::optional<Placement> Backfill::place(const JobSpec& spec) {
    auto placement = fit(spec, free_);
    if (!placement) {
        if (!first_waiting_) {
            first_waiting_ = spec;
            reserved_at_ = first_room(spec);
        }
        return std::nullopt;
    }
    const auto until = spec.time_limit ? now_ + *spec.time_limit : never;
    holders_.push_back({*placement, until});
    if (first_waiting_ && (until == never || until > reserved_at_) && !leaves_room(*first_waiting_)) {
        holders_.pop_back();
        return std::nullopt;
    }
    free_ = free_at(the_present);
    return placement;
}

} // namespace stint::engines::local
