#include "dialects/pbs/queues.hpp"

#include "core/limits.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <functional>

namespace stint::pbs {
namespace {

constexpr std::string_view running_states = "RBS";

// Que Run Hld Wat Trn Ext
std::string count_columns(const StateCounts& jobs) {
    return fmt("{:>5} {:>5} {:>5} {:>5} {:>5} {:>5}", jobs.in("Q"), jobs.in(running_states), jobs.in("H"), jobs.in("W"),
               jobs.in("T"), jobs.in("E"));
}

void add_counts(Record& record, const StateCounts& jobs) {
    record.add("total_jobs", std::to_string(jobs.total()));
    record.add("state_count",
               fmt("Transit:{} Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} Begun:{}", jobs.in("T"), jobs.in("Q"),
                   jobs.in("H"), jobs.in("W"), jobs.in("RS"), jobs.in("E"), jobs.in("B")));
}

template <class Amount> std::uint64_t sum_over(const Partition& partition, Amount amount) {
    std::uint64_t sum = 0;
    for (const auto& node : partition.nodes) sum += std::invoke(amount, node);
    return sum;
}

// Empty where the machines' size is not known.
std::string memory_text(const Partition& partition) {
    const Mebibytes memory{sum_over(partition, [](const Node& node) { return node.memory.count; })};
    return memory == Mebibytes{} ? "" : rounded_size_text(in_bytes(memory), 9999);
}

} // namespace

std::uint64_t StateCounts::in(std::string_view states) const {
    std::uint64_t sum = 0;
    for (const auto& [state, count] : counts_) sum += states.contains(state) ? count : 0;
    return sum;
}

std::string queue_table(const std::vector<QueueStatus>& queues) {
    std::string text = "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
                       "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----\n";
    // As PBS does, it shows no limit on running jobs as 0.
    for (const auto& [partition, jobs] : queues) {
        text += fmt("{:<16}     0 {:>5} yes {:>3} {} Exe*\n", partition->name, jobs.total(),
                    partition->is_up ? "yes" : "no", count_columns(jobs));
    }
    return text;
}

std::string queue_limits_table(const std::vector<QueueStatus>& queues, std::string_view server) {
    auto text = fmt("\nserver: {}\n\nQueue            Memory CPU Time Walltime Node   Run   Que   Lm  State\n"
                    "---------------- ------ -------- -------- ---- ----- ----- ----  -----\n",
                    server);
    std::uint64_t running = 0;
    std::uint64_t waiting = 0;
    for (const auto& [partition, jobs] : queues) {
        const auto memory = memory_text(*partition);
        text +=
            fmt("{:<16} {:>6}    --    {:>8} {:>4} {:>5} {:>5}   --   E {}\n", partition->name,
                memory.empty() ? "--  " : memory, partition->longest_time.transform(duration_text).value_or("--   "),
                partition->nodes.size(), jobs.in(running_states), jobs.in("QHW"), partition->is_up ? 'R' : 'S');
        running += jobs.in(running_states);
        waiting += jobs.in("QHW");
    }
    return text + fmt("{0:47}----- -----\n{0:47}{1:>5} {2:>5}\n", "", running, waiting);
}

Record queue_record(const QueueStatus& queue) {
    const auto& partition = *queue.partition;
    Record record{.name = partition.name};
    record.add("queue_type", "Execution");
    add_counts(record, queue.jobs);
    record.add("resources_max", "mem", memory_text(partition));
    record.add("resources_max", "ncpus", std::to_string(sum_over(partition, &Node::cpus)));
    if (const auto gpus = sum_over(partition, &Node::gpus); gpus != 0)
        record.add("resources_max", "ngpus", std::to_string(gpus));
    if (partition.longest_time) record.add("resources_max", "walltime", duration_text(*partition.longest_time));
    if (partition.default_time) record.add("resources_default", "walltime", duration_text(*partition.default_time));
    record.add("resources_assigned", "ncpus", std::to_string(sum_over(partition, &Node::cpus_in_use)));
    record.add("enabled", "True");
    record.add("started", partition.is_up ? "True" : "False");
    return record;
}

std::string server_table(const Cluster& cluster, const StateCounts& jobs) {
    return fmt("Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n"
               "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------\n"
               "{:<16}     0 {:>5} {} Active    \n",
               cluster.name, jobs.total(), count_columns(jobs));
}

Record server_record(const Cluster& cluster, const StateCounts& jobs, Dialect flavour) {
    Record record{.name = cluster.name};
    record.add("server_state", "Active");
    record.add_text("server_host", os::host_name());
    record.add("scheduling", "True");
    add_counts(record, jobs);
    if (const auto usual = std::ranges::find_if(cluster.partitions, &Partition::is_default);
        usual != cluster.partitions.end())
        record.add_text("default_queue", usual->name);
    record.add("default_chunk", "ncpus", "1");
    record.add("max_array_size", std::to_string(limits::array_size));
    record.add("kill_delay", std::to_string(cluster.kill_wait.count()));
    record.add("job_history_enable", "True");
    record.add("job_history_duration", duration_text(most::history));
    record.add_text("pbs_version", std::string(release_of(flavour)));
    return record;
}

} // namespace stint::pbs
