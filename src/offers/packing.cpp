#include "offers/packing.hpp"

#include "core/fingerprint.hpp"
#include "dialects/amlhpc/jobs.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::offers {
namespace {

// So that a count fits in 64 bits, whatever is asked.
constexpr double largest_cost = 9e18;
constexpr std::uint32_t most_tasks_in_turn = 1000;
// Azure ML's limit, and also Slurm's usual one for an array.
constexpr std::uint32_t largest_sweep = 1000;
// An offer's record grows with its shares, and is written whenever one of them reports.
constexpr std::uint32_t largest_batch_job = 10'000;
// Time to start and to end.
constexpr Seconds backstop_margin = std::chrono::minutes(20);
// And for files to come and go, which is no part of the job's own time.
constexpr Seconds transfer_margin = std::chrono::hours(2);

std::uint32_t divide_up(std::uint32_t whole, std::uint32_t part) {
    return (whole / part) + (whole % part != 0 ? 1 : 0);
}

// One that names no GPU would see them all, and take the first as every other does.
bool needs_whole_node(const Resources& wanted, const MachineKind& machine) {
    return wanted.exclusive || wanted.nodes > 1 || (wanted.gpus == 0 && machine.gpus != 0) ||
           (wanted.memory && wanted.memory->amount == Mebibytes{} && machine.is_known());
}

std::uint32_t tasks_that_fit(const Resources& wanted, const MachineKind& machine) {
    if (needs_whole_node(wanted, machine)) return 1;
    std::uint64_t count = machine.cpus / wanted.cpu_count();
    if (const auto memory = wanted.memory_for(wanted.cpu_count()); memory.count != 0 && machine.is_known())
        count = std::min(count, machine.memory.count / memory.count);
    if (wanted.gpus != 0) count = std::min<std::uint64_t>(count, machine.gpus / wanted.gpus);
    return static_cast<std::uint32_t>(std::max<std::uint64_t>(count, 1));
}

// Azure ML rents whole nodes, so a share has as many tasks as fit on one.
protocol::Packing fill_nodes(const Job& job, const MachineKind& machine) {
    const auto tasks = job.job_count();
    const auto room = tasks_that_fit(job.spec.resources, machine);
    const auto throttle = job.array && job.array->throttle < tasks ? job.array->throttle : 0;
    protocol::Packing packing{.machine = machine, .tasks_per_share = room, .slots = room};
    if (throttle != 0) {
        packing.shares_at_once = divide_up(throttle, room);
        // Every node has as many slots, so one node fewer may get as much done.
        if (throttle / room * room >= throttle / packing.shares_at_once * packing.shares_at_once)
            packing.shares_at_once = throttle / room;
        packing.slots = std::min(room, throttle / packing.shares_at_once);
        // Where one node is enough it keeps going, which saves starting others and keeps the tasks in order.
        const auto rounds = packing.shares_at_once == 1 ? std::max(1U, most_tasks_in_turn / packing.slots) : 1;
        packing.tasks_per_share = packing.slots * rounds;
    }
    packing.shares = divide_up(tasks, packing.tasks_per_share);
    packing.shares_at_once =
        std::min({throttle != 0 ? packing.shares_at_once : largest_sweep, packing.shares, largest_sweep});
    packing.slots = std::min(packing.slots, tasks);
    packing.tasks_per_share = std::min(packing.tasks_per_share, tasks);
    return packing;
}

// Slurm and Batch share a node out themselves, so a share is one task.
protocol::Packing one_by_one(const Job& job, const Partition& partition) {
    const auto tasks = job.job_count();
    const auto at_once = job.array && job.array->throttle != 0 ? std::min(job.array->throttle, tasks) : tasks;
    protocol::Packing packing{.machine = partition.machine,
                              .shares = tasks,
                              .shares_at_once = at_once,
                              .sharers = tasks_that_fit(job.spec.resources, partition.machine)};
    if (!partition.pool) return packing;
    packing.pool_slots = divide_up(partition.pool->slots, packing.sharers);
    packing.sharers = partition.pool->slots / packing.pool_slots;
    if (partition.pool->is_windows) return packing;
    // Batch has no limit on a job's running tasks, so there are only that many, and each works through its share.
    packing.tasks_per_share = std::min(divide_up(tasks, at_once), most_tasks_in_turn);
    packing.shares = divide_up(tasks, packing.tasks_per_share);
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

Result<> check_quota(const Partition& partition, const JobSpec& spec) {
    const auto cores = std::uint64_t{spec.resources.nodes} * partition.machine.cpus;
    if (!partition.quota || cores <= partition.quota->limit) return {};
    return fail(Fault::Refused,
                fmt("the job can never start: {} x {} is {} vCPUs, and the quota '{}' is {}", spec.resources.nodes,
                    partition.machine.name, cores, partition.quota->name, partition.quota->limit),
                "ask Azure to raise it, or see 'stint compute sizes --available'");
}

Result<> check_fit(const Partition& partition, const JobSpec& spec) {
    // A pool can be resized, and may do so by itself.
    if (partition.pool) {
        TRY(check_pool(*partition.pool, spec));
    }
    if ((!partition.pool || partition.pool->most_nodes) && spec.resources.nodes > partition.nodes.size()) {
        return fail(Fault::TooManyNodes,
                    fmt("the job needs {} nodes, and {} {} {}", spec.resources.nodes, partition.name,
                        traits_of(partition.service).is_rented ? "can grow to" : "has", partition.nodes.size()));
    }
    if (const auto& backend = traits_of(partition.service);
        backend.longest_job && spec.time_limit > backend.longest_job)
        return fail(Fault::BadTimeLimit, fmt("{} ends every job after {} days", backend.name,
                                             std::chrono::floor<std::chrono::days>(*backend.longest_job).count()));
    if (traits_of(partition.service).is_rented && partition.longest_time && spec.time_limit > partition.longest_time)
        return fail(Fault::BadTimeLimit, fmt("Azure ends every job on {} after {} days", partition.name,
                                             std::chrono::floor<std::chrono::days>(*partition.longest_time).count()));
    TRY(check_size(partition.machine, spec.resources, fmt("a {} of {}", partition.machine.name, partition.name)));
    return check_quota(partition, spec);
}

protocol::Packing pack(const Job& job, const Partition& partition) {
    auto packing = traits_of(partition.service).rents_whole_nodes ? fill_nodes(job, partition.machine)
                                                                  : one_by_one(job, partition);
    const auto rounds = divide_up(packing.tasks_per_share, packing.slots);
    packing.share_limit = job.spec.time_limit.transform([&](Seconds limit) { return limit * rounds; });
    return packing;
}

std::uint32_t most_shares(const Job& job, const Partition& partition) {
    if (!partition.pool) return largest_sweep;
    return job.array && job.array->throttle != 0 ? std::min(job.array->throttle, largest_batch_job) : largest_batch_job;
}

protocol::Demand demand_of(const Job& job, const protocol::Packing& packing, Seconds kill_wait) {
    const auto& [spec, wanted, machine] = std::tie(job.spec, job.spec.resources, packing.machine);
    const bool moves_files = !spec.copied_folder().empty() || !spec.cloud.software.prefix.empty() ||
                             std::ranges::any_of(spec.cloud.mounts, &Mount::is_requested);
    const auto margin = backstop_margin + (moves_files ? transfer_margin : Seconds{});
    const auto rounds = divide_up(packing.tasks_per_share, packing.slots);
    protocol::Demand demand{
        .time = packing.share_limit.transform([&](Seconds limit) { return limit + (kill_wait * rounds) + margin; }),
        .has_copy = (spec.cloud.mover == DataMover::Sync && !spec.copied_folder().empty()) ||
                    !spec.cloud.software.prefix.empty()};
    demand.is_whole = !spec.backend().rents_whole_nodes || needs_whole_node(wanted, machine) ||
                      (!wanted.states_size() && packing.slots == 1);
    if (demand.is_whole) return demand;
    const auto cpus = wanted.cpu_count();
    // One that names no memory has, and pays for, as much of it as of the CPUs.
    const auto memory = wanted.memory && !wanted.has_default_memory ? wanted.memory_for(cpus).count
                                                                    : machine.memory.count / machine.cpus * cpus;
    demand.cpus = cpus * packing.slots;
    demand.memory = {machine.is_known() ? memory * packing.slots : 0};
    demand.gpus = machine.is_known() ? wanted.gpus * packing.slots : 0;
    return demand;
}

double part_of_node(const protocol::Packing& packing, const protocol::Demand& demand) {
    const auto& machine = packing.machine;
    const auto ratio = [](std::uint64_t part, std::uint64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    };
    if (demand.is_whole) return ratio(1, std::uint64_t{packing.slots} * packing.sharers);
    const auto cpus = ratio(demand.cpus, machine.cpus);
    const auto part = machine.gpus != 0    ? ratio(demand.gpus, machine.gpus)
                      : machine.is_known() ? (cpus + ratio(demand.memory.count, machine.memory.count)) / 2
                                           : cpus;
    return part / packing.slots;
}

std::string queue_of(const JobSpec& spec, const protocol::Packing& packing) {
    const auto& backend = spec.backend();
    Job kind{.spec = {.partition = spec.partition,
                      .resources = {.nodes = spec.resources.nodes},
                      .cloud = {.environment = spec.cloud.environment,
                                .image = spec.cloud.image,
                                .mounts = spec.cloud.mounts,
                                .software = {spec.cloud.software.prefix},
                                .binds = spec.cloud.binds,
                                .job_identity = spec.cloud.job_identity,
                                .experiment = spec.cloud.experiment}}};
    // The worker is then as large as one job, and has the rights that its files need.
    if (!backend.rents_whole_nodes) {
        kind.spec.resources.least_cpus = packing.pool_slots;
        kind.spec.cloud.mover = spec.cloud.mover;
    }
    // The service is told all of these.
    if (backend.has_own_steps) {
        auto& own = kind.spec;
        own.resources = spec.resources;
        std::tie(own.account, own.qos, own.constraint, own.reservation, own.licenses, own.required_nodes,
                 own.excluded_nodes, own.dialect) =
            std::tie(spec.account, spec.qos, spec.constraint, spec.reservation, spec.licenses, spec.required_nodes,
                     spec.excluded_nodes, spec.dialect);
        std::ranges::copy_if(spec.attributes, std::inserter(own.attributes, own.attributes.end()),
                             [](const auto& attribute) { return attribute.first.starts_with("--"); });
    }
    return fmt("{:016x}", fingerprint(protocol::encode(kind)));
}

bool needs_own_allocation(const JobSpec& spec, const Partition& partition) {
    return spec.resources.exclusive || amlhpc::is_marked(spec) || (partition.pool && partition.pool->is_windows);
}

std::optional<std::string> only_command(std::string_view script) {
    auto lines = split_list(script, "\r\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || trim(line).starts_with('#'); });
    return lines.size() == 1 ? std::optional<std::string>(trim(lines[0])) : std::nullopt;
}

std::optional<Money> cost_of_workers(const Job& job, const protocol::Packing& packing, std::optional<Seconds> time) {
    if (!time || !packing.machine.hourly) return std::nullopt;
    const auto cost = in_hours(*time) * packing.shares * job.spec.resources.nodes *
                      static_cast<double>(packing.machine.hourly->millionths) / packing.sharers;
    return Money{static_cast<std::int64_t>(std::min(cost, largest_cost))};
}

std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing) {
    return cost_of_workers(job, packing, packing.share_limit);
}

bool Room::fits(const protocol::Demand& demand) const {
    if (is_empty_ || takes_all(demand)) return is_empty_;
    return demand.cpus <= cpus_ && demand.memory <= memory_ && demand.gpus <= gpus_;
}

void Room::take(const protocol::Demand& demand) {
    is_empty_ = false;
    cpus_ -= takes_all(demand) ? cpus_ : std::min(cpus_, demand.cpus);
    memory_.count -= std::min(memory_, demand.memory).count;
    gpus_ -= std::min(gpus_, demand.gpus);
}

} // namespace stint::offers
