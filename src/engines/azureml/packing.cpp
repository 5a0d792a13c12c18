#include "engines/azureml/packing.hpp"

#include <algorithm>

namespace stint::engines::azureml {
namespace {

// So that a count fits in 64 bits, whatever is asked.
constexpr double largest_cost = 9e18;
constexpr std::uint32_t most_tasks_in_turn = 1000;

std::uint32_t divide_up(std::uint32_t whole, std::uint32_t part) {
    return (whole / part) + (whole % part != 0 ? 1 : 0);
}

std::uint32_t tasks_that_fit(const Resources& wanted, const MachineKind& machine) {
    if (wanted.exclusive || wanted.nodes > 1 ||
        (wanted.memory && wanted.memory->amount == Mebibytes{} && machine.is_known()))
        return 1;
    std::uint64_t count = machine.cpus / wanted.cpu_count();
    if (const auto memory = wanted.memory_for(wanted.cpu_count()); memory.count != 0 && machine.is_known())
        count = std::min(count, machine.memory.count / memory.count);
    if (wanted.gpus != 0) count = std::min<std::uint64_t>(count, machine.gpus / wanted.gpus);
    return static_cast<std::uint32_t>(std::max<std::uint64_t>(count, 1));
}

} // namespace

void spread(Resources& resources, const MachineKind& machine) {
    if (resources.nodes > 1 || resources.exact_nodes || resources.overcommit) return;
    const auto per_node = resources.tasks_per_node.value_or(machine.cpus / resources.cpus_per_task.value_or(1));
    if (per_node > 0) resources.nodes = divide_up(resources.task_count(), per_node);
}

Result<> check_fit(const Partition& partition, const JobSpec& spec) {
    const auto& machine = partition.machine;
    const auto wanted = spec.resources.on_each_node();
    const auto has = [&](const std::string& amount) {
        return fmt("a {} of {} has {}", machine.name, partition.name, amount);
    };
    if (spec.resources.nodes > partition.nodes.size()) {
        return fail(Fault::TooManyNodes, fmt("the job needs {} nodes, and {} can grow to {}", spec.resources.nodes,
                                             partition.name, partition.nodes.size()));
    }
    if (wanted.cpu_count() > machine.cpus) {
        return fail(Fault::TooManyCpus, fmt("the job needs {} CPUs on a node, and {}", wanted.cpu_count(),
                                            has(std::to_string(machine.cpus))));
    }
    if (spec.time_limit > longest_job)
        return fail(Fault::BadTimeLimit, fmt("Azure ends every job after {} days", longest_job.count()));
    if (!machine.is_known()) return {};
    if (const auto memory = wanted.memory_for(wanted.cpu_count()); memory > machine.memory) {
        return fail(Fault::TooMuchMemory, fmt("the job needs {} MiB on a node, and {}", memory.count,
                                              has(fmt("{} MiB", machine.memory.count))));
    }
    if (wanted.gpus > machine.gpus) {
        return fail(Fault::TooManyGpus,
                    fmt("the job needs {} GPU(s) on a node, and {}", wanted.gpus, has(std::to_string(machine.gpus))));
    }
    return {};
}

protocol::Packing pack(const Job& job, const MachineKind& machine) {
    const auto tasks = std::max(1U, job.folded.size());
    const auto room = tasks_that_fit(job.spec.resources, machine);
    const auto throttle = job.array && job.array->throttle < tasks ? job.array->throttle : 0;
    protocol::Packing packing{.machine = machine, .tasks_per_trial = room, .slots = room};
    if (throttle != 0) {
        packing.trials_at_once = divide_up(throttle, room);
        // Every node has as many slots, so one node fewer may get as much done.
        if (throttle / room * room >= throttle / packing.trials_at_once * packing.trials_at_once)
            packing.trials_at_once = throttle / room;
        packing.slots = std::min(room, throttle / packing.trials_at_once);
        // Where one node is enough it keeps going, which saves starting others and keeps the tasks in order.
        const auto rounds = packing.trials_at_once == 1 ? std::max(1U, most_tasks_in_turn / packing.slots) : 1;
        packing.tasks_per_trial = packing.slots * rounds;
    }
    packing.trials = divide_up(tasks, packing.tasks_per_trial);
    packing.trials_at_once =
        std::min({throttle != 0 ? packing.trials_at_once : most_trials, packing.trials, most_trials});
    packing.slots = std::min(packing.slots, tasks);
    packing.tasks_per_trial = std::min(packing.tasks_per_trial, tasks);
    const auto rounds = divide_up(std::min(tasks, packing.tasks_per_trial), packing.slots);
    packing.trial_limit = job.spec.time_limit.transform([&](Seconds limit) { return limit * rounds; });
    return packing;
}

std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing) {
    if (!packing.trial_limit || !packing.machine.hourly) return std::nullopt;
    const auto hours = std::chrono::duration<double, std::ratio<3600>>(*packing.trial_limit).count();
    const auto cost =
        hours * packing.trials * job.spec.resources.nodes * static_cast<double>(packing.machine.hourly->millionths);
    return Money{static_cast<std::int64_t>(std::min(cost, largest_cost))};
}

} // namespace stint::engines::azureml
