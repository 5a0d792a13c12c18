#include "engines/local/backfill.hpp"

#include "core/host_list.hpp"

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

// A rehearsal's nodes are made for it, out of a part of a machine that is only one.
bool has_own_nodes(const Machine& machine, const JobSpec& spec) {
    return spec.rehearsal && spec.resources.nodes > 1 && machine.logical_nodes.empty();
}

std::uint32_t nodes_wanted(const Machine& machine, const JobSpec& spec) {
    return has_own_nodes(machine, spec) ? 1 : spec.resources.nodes;
}

Resources on_each_node(const Machine& machine, const JobSpec& spec) {
    const auto nodes = spec.resources.nodes;
    auto each = nodes > 1 ? spec.resources.on_each_node() : spec.resources;
    if (!has_own_nodes(machine, spec)) return each;
    const auto part = [&](std::size_t one, std::size_t all) { return std::min(one * nodes, all); };
    return {.tasks = part(each.cpu_count(), machine.cpus.size()),
            .memory = MemoryRequest{{part(memory_wanted(machine, each).count, machine.memory.count)}},
            .gpus = static_cast<std::uint32_t>(part(each.gpus, machine.gpus_for(each).size())),
            .visible_gpus = each.visible_gpus,
            .exclusive = each.exclusive};
}

// Where there are too few CPUs or GPUs, the nodes share them.
Placement as_own_nodes(Placement part, const Resources& resources) {
    const auto each = resources.on_each_node();
    const auto deal = [&]<class List>(List& list, std::size_t wanted) {
        List dealt(list.empty() ? 0 : std::max(wanted, list.size() / resources.nodes) * resources.nodes);
        for (std::size_t at = 0; at < dealt.size(); ++at) dealt[at] = list[at % list.size()];
        list = std::move(dealt);
    };
    deal(part.cpus, each.cpu_count());
    deal(part.gpus, each.gpus);
    while (part.hosts.size() < resources.nodes) part.hosts.push_back(logical_node_name(part.hosts.size()));
    part.node = fold_hosts(part.hosts);
    return part;
}

struct Candidate {
    std::size_t node = 0;
    bool is_required = false;
};

// Those that the job requires come first.
std::vector<Candidate> usable_nodes(const Machine& machine, const JobSpec& spec) {
    if (machine.logical_nodes.empty()) return {{}};
    const auto required = expand_hosts(spec.required_nodes).value_or(Words{});
    const auto excluded = expand_hosts(spec.excluded_nodes).value_or(Words{});
    std::vector<Candidate> usable;
    for (const auto& name : machine.logical_nodes) {
        if (!std::ranges::contains(excluded, name))
            usable.push_back({machine.place_of(name), std::ranges::contains(required, name)});
    }
    const auto others = std::ranges::stable_partition(usable, &Candidate::is_required);
    // If it names more than it needs, any of those will do.
    if (std::cmp_greater(others.begin() - usable.begin(), spec.resources.nodes)) {
        usable.erase(others.begin(), others.end());
        for (auto& candidate : usable) candidate.is_required = false;
    }
    return usable;
}

// As the ledger has it.
Placement together(const std::map<std::size_t, Placement>& parts) {
    if (parts.size() == 1) return parts.begin()->second;
    Placement all{.boot = parts.begin()->second.boot};
    for (const auto& [node, part] : parts) {
        all.hosts.push_back(part.node);
        all.cpus.insert(all.cpus.end(), part.cpus.begin(), part.cpus.end());
        all.gpus.insert(all.gpus.end(), part.gpus.begin(), part.gpus.end());
        all.memory.count += part.memory.count;
    }
    all.node = fold_hosts(all.hosts);
    return all;
}

} // namespace

Result<> check_fit(const Machine& machine, const JobSpec& spec) {
    if (const auto nodes = nodes_wanted(machine, spec); nodes > machine.nodes().size())
        return fail(
            Fault::TooManyNodes,
            fmt("the job needs {0} nodes, and this machine is {1}; 'nodes = {0}' in the config makes logical ones",
                nodes, machine.logical_nodes.empty() ? "one" : std::to_string(machine.nodes().size())));
    if (usable_nodes(machine, spec).size() < nodes_wanted(machine, spec))
        return fail(Fault::TooManyNodes, "the job excludes too many nodes");
    const auto wanted = on_each_node(machine, spec);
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

bool waits_for_drained_node(const Machine& machine, const JobSpec& spec) {
    if (machine.drains.empty()) return false;
    std::uint32_t open = 0;
    for (const auto [node, is_required] : usable_nodes(machine, spec)) {
        if (!machine.drains.contains(machine.nodes()[node])) ++open;
        else if (is_required) return true;
    }
    return open < nodes_wanted(machine, spec);
}

Backfill::Backfill(const Machine& machine, const ActiveJobs& active, Instant now) : machine_(&machine), now_(now) {
    for (const auto* job : active) {
        // One that is suspended gives up its CPUs, but not its memory or GPUs.
        if (job->state == State::Suspended) hold(job->placement, never, false);
        else hold(job->placement, job->state == State::Completing ? now : job->expected_end(now).value_or(never));
    }
    free_ = free_at(the_present);
}

void Backfill::hold(const Placement& placement, Instant until, bool keeps_cpus) {
    for (auto& part : placement.by_host()) {
        if (!keeps_cpus) part.cpus.clear();
        holders_.push_back({machine_->place_of(part.node), std::move(part), until});
    }
}

bool Backfill::is_full() const {
    return std::ranges::all_of(free_, [](const Free& free) { return free.cpus.empty(); });
}

std::optional<std::size_t> Backfill::spare_cpus() const {
    if (!first_waiting_) return std::nullopt;
    return std::ranges::max(free_, {}, [](const Free& free) { return free.cpus.size(); }).cpus.size();
}

Backfill::Room Backfill::free_at(Instant time) const {
    Room room;
    while (room.size() < machine_->nodes().size()) room.push_back(free_on(room.size(), time));
    return room;
}

Backfill::Free Backfill::free_on(std::size_t node, Instant time) const {
    if (machine_->drains.contains(machine_->nodes()[node])) return {};
    Free free{.memory = static_cast<std::int64_t>(machine_->memory.count)};
    std::vector<std::uint32_t> busy;
    for (const auto& [place, placement, until] : holders_) {
        if (until <= time || place != node) continue;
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

std::optional<Placement> Backfill::fit_on(std::size_t node, const Resources& wanted, const Free& free) const {
    const auto cpus = cpus_wanted(*machine_, wanted);
    const auto memory = memory_wanted(*machine_, wanted);
    if (cpus > free.cpus.size() || std::cmp_greater(memory.count, free.memory)) return std::nullopt;
    Words gpus;
    const auto& pool = machine_->gpus_for(wanted);
    for (const auto& gpu : pool) {
        if ((wanted.exclusive || gpus.size() < wanted.gpus) && !std::ranges::contains(free.busy_gpus, gpu)) {
            gpus.push_back(gpu);
        }
    }
    if (gpus.size() < wanted.gpus) return std::nullopt;
    return Placement{machine_->nodes()[node],
                     {free.cpus.begin(), free.cpus.begin() + static_cast<std::ptrdiff_t>(cpus)},
                     memory,
                     std::move(gpus),
                     machine_->boot};
}

std::optional<Placement> Backfill::fit(const JobSpec& spec, const Room& room) const {
    const auto wanted = on_each_node(*machine_, spec);
    std::map<std::size_t, Placement> parts;
    for (const auto [node, is_required] : usable_nodes(*machine_, spec)) {
        if (auto part = fit_on(node, wanted, room[node])) parts[node] = std::move(*part);
        else if (is_required) break;
        if (parts.size() < nodes_wanted(*machine_, spec)) continue;
        return has_own_nodes(*machine_, spec) ? as_own_nodes(together(parts), spec.resources) : together(parts);
    }
    return std::nullopt;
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

bool Backfill::leaves_room(const JobSpec& waiting, const Placement& taken) const {
    if (reserved_at_ != never) return fit(waiting, free_at(reserved_at_)).has_value();
    // With no date, a job may take only what the waiting one has to spare right now.
    const auto wanted = on_each_node(*machine_, waiting);
    const auto has_room = [&](const Free& free) {
        return free.cpus.size() >= cpus_wanted(*machine_, wanted) &&
               (taken.memory == Mebibytes{} ||
                std::cmp_greater_equal(free.memory, memory_wanted(*machine_, wanted).count));
    };
    return (taken.gpus.empty() || wanted.gpus == 0) &&
           std::cmp_greater_equal(std::ranges::count_if(free_at(the_present), has_room),
                                  nodes_wanted(*machine_, waiting));
}

Decision Backfill::decide(const Job& job) {
    auto placement = place(job.spec);
    return placement ? Decision(std::move(*placement)) : Decision();
}

std::optional<Placement> Backfill::place(const JobSpec& spec) {
    auto placement = fit(spec, free_);
    if (!placement) {
        if (!first_waiting_ && !waits_for_drained_node(*machine_, spec)) {
            first_waiting_ = spec;
            reserved_at_ = first_room(spec);
        }
        return std::nullopt;
    }
    const auto until = spec.time_limit ? now_ + *spec.time_limit : never;
    const auto before = holders_.size();
    hold(*placement, until);
    if (first_waiting_ && (until == never || until > reserved_at_) && !leaves_room(*first_waiting_, *placement)) {
        holders_.resize(before);
        return std::nullopt;
    }
    free_ = free_at(the_present);
    return placement;
}

} // namespace stint::engines::local
