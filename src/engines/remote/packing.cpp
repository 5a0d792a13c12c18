#include "engines/remote/packing.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

// So that a count fits in 64 bits, whatever is asked.
constexpr double largest_cost = 9e18;
constexpr std::uint32_t most_tasks_in_turn = 1000;
// Azure ML's limit, and also Slurm's usual one for an array.
constexpr std::uint32_t largest_sweep = 1000;
// A flight's record grows with its trials, and is written whenever one of them reports.
constexpr std::uint32_t largest_batch_job = 10'000;
// Time to start and to end.
constexpr Seconds backstop_margin = std::chrono::minutes(20);
// And for files to come and go, which is no part of the job's own time.
constexpr Seconds transfer_margin = std::chrono::hours(2);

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

// Azure ML rents whole nodes, so a trial has as many tasks as fit on one.
protocol::Packing fill_nodes(const Job& job, const MachineKind& machine) {
    const auto tasks = job.job_count();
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
        std::min({throttle != 0 ? packing.trials_at_once : largest_sweep, packing.trials, largest_sweep});
    packing.slots = std::min(packing.slots, tasks);
    packing.tasks_per_trial = std::min(packing.tasks_per_trial, tasks);
    return packing;
}

// Slurm and Batch share a node out themselves, so a trial is one task.
protocol::Packing one_by_one(const Job& job, const Partition& partition) {
    const auto tasks = job.job_count();
    const auto at_once = job.array && job.array->throttle != 0 ? std::min(job.array->throttle, tasks) : tasks;
    protocol::Packing packing{.machine = partition.machine,
                              .trials = tasks,
                              .trials_at_once = at_once,
                              .sharers = tasks_that_fit(job.spec.resources, partition.machine)};
    if (!partition.pool) return packing;
    packing.pool_slots = divide_up(partition.pool->slots, packing.sharers);
    packing.sharers = partition.pool->slots / packing.pool_slots;
    if (partition.pool->is_windows) return packing;
    // Batch has no limit on a job's running tasks, so there are only that many, and each works through its share.
    packing.tasks_per_trial = std::min(divide_up(tasks, at_once), most_tasks_in_turn);
    packing.trials = divide_up(tasks, packing.tasks_per_trial);
    return packing;
}

Result<> check_size(const MachineKind& machine, const Resources& resources, const std::string& subject) {
    const auto wanted = resources.on_each_node();
    if (wanted.cpu_count() > machine.cpus)
        return fail(Fault::TooManyCpus,
                    fmt("the job needs {} CPUs on a node, and {} has {}", wanted.cpu_count(), subject, machine.cpus));
    if (!machine.is_known()) return {};
    if (const auto memory = wanted.memory_for(wanted.cpu_count()); memory > machine.memory)
        return fail(Fault::TooMuchMemory, fmt("the job needs {} MiB on a node, and {} has {} MiB", memory.count,
                                              subject, machine.memory.count));
    if (wanted.gpus > machine.gpus)
        return fail(Fault::TooManyGpus,
                    fmt("the job needs {} GPU(s) on a node, and {} has {}", wanted.gpus, subject, machine.gpus));
    return {};
}

Result<> check_pool(const Pool& pool, const JobSpec& spec) {
    const auto refuse = [&](std::string_view why) { return fail(Fault::Refused, fmt("the pool {} {}", pool.id, why)); };
    if (pool.has_containers && spec.cloud.image.empty())
        return refuse("runs only containers: name an image with --container");
    if (!pool.has_containers && !spec.cloud.image.empty()) return refuse("was not made to run containers");
    if (spec.resources.nodes == 1) return {};
    if (pool.is_windows || pool.has_containers)
        return fail(Fault::TooManyNodes, fmt("a job can have only one node of {}, which runs {}", pool.id,
                                             pool.is_windows ? "Windows" : "containers"));
    if (pool.joins_nodes && pool.slots == 1) return {};
    return fail(Fault::TooManyNodes, fmt("a job of several nodes needs a pool with inter-node communication and one "
                                         "task slot on each, which {} is not",
                                         pool.id));
}

} // namespace

void spread(Resources& resources, const MachineKind& machine) {
    if (resources.nodes > 1 || resources.exact_nodes || resources.overcommit) return;
    const auto per_node = resources.tasks_per_node.value_or(machine.cpus / resources.cpus_per_task.value_or(1));
    if (per_node > 0) resources.nodes = divide_up(resources.task_count(), per_node);
    if (per_node == 0 || resources.tasks_per_node) return;
    // Memory or GPUs may run out before the CPUs do.
    auto wider = resources;
    for (auto tasks = std::min(per_node, resources.task_count()); tasks > 0; --tasks) {
        wider.nodes = divide_up(resources.task_count(), tasks);
        if (!check_size(machine, wider, "")) continue;
        resources.nodes = wider.nodes;
        return;
    }
}

Result<> check_fit(const Partition& partition, const JobSpec& spec) {
    // A pool can be resized, and may do so by itself.
    if (partition.pool) {
        TRY(check_pool(*partition.pool, spec));
    } else if (spec.resources.nodes > partition.nodes.size()) {
        return fail(Fault::TooManyNodes,
                    fmt("the job needs {} nodes, and {} {} {}", spec.resources.nodes, partition.name,
                        partition.service == Service::Slurm ? "has" : "can grow to", partition.nodes.size()));
    }
    if (partition.service == Service::AzureMl && spec.time_limit > longest_job)
        return fail(Fault::BadTimeLimit, fmt("Azure ends every job after {} days", longest_job.count()));
    return check_size(partition.machine, spec.resources, fmt("a {} of {}", partition.machine.name, partition.name));
}

protocol::Packing pack(const Job& job, const Partition& partition) {
    auto packing =
        partition.service == Service::AzureMl ? fill_nodes(job, partition.machine) : one_by_one(job, partition);
    const auto rounds = divide_up(packing.tasks_per_trial, packing.slots);
    packing.trial_limit = job.spec.time_limit.transform([&](Seconds limit) { return limit * rounds; });
    return packing;
}

std::uint32_t most_trials(const Job& job, const Partition& partition) {
    if (!partition.pool) return largest_sweep;
    return job.array && job.array->throttle != 0 ? std::min(job.array->throttle, largest_batch_job) : largest_batch_job;
}

std::optional<Seconds> backstop(const protocol::Flight& flight) {
    const auto& [packing, spec] = std::tie(flight.packing, flight.job.spec);
    const bool moves_files =
        !spec.copied_folder().empty() || std::ranges::any_of(spec.cloud.mounts, &Mount::is_requested);
    const auto margin = backstop_margin + (moves_files ? transfer_margin : Seconds{});
    const auto rounds = divide_up(packing.tasks_per_trial, packing.slots);
    return packing.trial_limit.transform([&](Seconds limit) { return limit + (flight.kill_wait * rounds) + margin; });
}

std::optional<std::string> only_command(std::string_view script) {
    auto lines = split_list(script, "\r\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || trim(line).starts_with('#'); });
    return lines.size() == 1 ? std::optional<std::string>(trim(lines[0])) : std::nullopt;
}

std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing) {
    if (!packing.trial_limit || !packing.machine.hourly) return std::nullopt;
    const auto hours = in_hours(*packing.trial_limit);
    const auto cost = hours * packing.trials * job.spec.resources.nodes *
                      static_cast<double>(packing.machine.hourly->millionths) / packing.sharers;
    return Money{static_cast<std::int64_t>(std::min(cost, largest_cost))};
}

} // namespace stint::engines::remote
