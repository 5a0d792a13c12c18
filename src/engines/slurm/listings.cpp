#include "engines/slurm/listings.hpp"

#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"

#include <algorithm>

namespace stint::engines::slurm {
namespace {

std::uint32_t count_in(std::string_view text) {
    return parse_number<std::uint32_t>(text.substr(0, text.find_first_not_of(digits))).value_or(0);
}

// gpu:a100:4(S:0-1),gpu:2,shard:8
std::uint32_t gpus_in(std::string_view resources) {
    std::uint32_t gpus = 0;
    for (const auto entry : split(resources, ',')) {
        const auto plain = cut(entry, '(').head;
        if (plain.starts_with("gpu:")) gpus += count_in(plain.substr(plain.rfind(':') + 1));
    }
    return gpus;
}

// A sign after the word tells of power saving, or of a node that does not answer.
Node::Power power_of(std::string_view state) {
    if (state.ends_with('~') || state.ends_with('%')) return Node::Power::Off;
    if (state.ends_with('#')) return Node::Power::Starting;
    const auto begins = [&](const char* word) { return state.starts_with(word); };
    return state.ends_with('*') ||
                   std::ranges::any_of(std::array{"down", "drained", "fail", "inval", "unk", "maint"}, begins)
               ? Node::Power::Down
               : Node::Power::On;
}

std::optional<Seconds> limit_in(const std::string& text) {
    return stint::slurm::parse_time_limit(text).value_or(std::nullopt);
}

struct StateWord {
    std::string_view word;
    Phase phase;
    std::optional<StopCause> cause;
};

// Any other is of a job that has not ended.
constexpr auto states = std::to_array<StateWord>({{"PENDING", Phase::Waiting},
                                                  {"CONFIGURING", Phase::Waiting},
                                                  {"COMPLETED", Phase::Completed},
                                                  {"CANCELLED", Phase::Cancelled},
                                                  {"TIMEOUT", Phase::Failed, StopCause::TimeLimit},
                                                  {"PREEMPTED", Phase::Failed, StopCause::Preempted},
                                                  {"FAILED", Phase::Failed},
                                                  {"NODE_FAIL", Phase::Failed},
                                                  {"BOOT_FAIL", Phase::Failed},
                                                  {"DEADLINE", Phase::Failed},
                                                  {"OUT_OF_MEMORY", Phase::Failed, StopCause::OutOfMemory}});

// `tasks` is as in 7 or 3-499%5; a plain job has none, and is worker 0.
ServiceJob service_job_of(std::string_view tasks, std::string_view state) {
    ServiceJob service_job{.status = std::string(cut(state, ' ').head), .phase = Phase::Running};
    if (const auto* known = std::ranges::find(states, service_job.status, &StateWord::word); known != states.end()) {
        service_job.phase = known->phase;
        service_job.cause = known->cause;
    }
    tasks = tasks.substr(tasks.starts_with('[') ? 1 : 0);
    service_job.workers =
        stint::slurm::parse_tasks(tasks.substr(0, tasks.find_first_of("%]"))).value_or(TaskSet::of({0}));
    return service_job;
}

} // namespace

std::vector<Partition> parse_partitions(const std::vector<Words>& rows) {
    std::vector<Partition> partitions;
    for (const auto& row : rows) {
        const auto name = cut(row[1], '*');
        auto partition = std::ranges::find(partitions, name.head, &Partition::name);
        if (partition == partitions.end()) {
            partition = partitions.insert(partition, {.name = std::string(name.head),
                                                      .is_default = name.tail.has_value(),
                                                      .machine = {.name = "node"},
                                                      .is_up = row[2] == "up",
                                                      .default_time = limit_in(row[4]),
                                                      .service = Service::Slurm,
                                                      .longest_time = limit_in(row[3])});
        }
        if (row[0].empty()) continue;
        const auto& node =
            partition->nodes.emplace_back(Node{.name = row[0],
                                               .cpus = count_in(row[5]),
                                               .cpus_in_use = count_in(row[8]),
                                               .memory = {count_in(row[6])},
                                               .memory_free = {count_in(row[7])},
                                               .gpus = gpus_in(row[10]),
                                               .features = row[11] == "(null)" ? Words{} : split_list(row[11]),
                                               .power = power_of(row[9])});
        // The most of each, so that we refuse only what Slurm surely would.
        auto& largest = partition->machine;
        largest.cpus = std::max(largest.cpus, node.cpus);
        largest.gpus = std::max(largest.gpus, node.gpus);
        largest.memory = std::max(largest.memory, node.memory);
    }
    return partitions;
}

Entry parse_queued(const Words& row) {
    Entry entry{row[0], row[4], service_job_of(row[1], row[2])};
    if (entry.service_job.phase == Phase::Waiting && row[3] != "None")
        entry.service_job.remark = "Slurm says " + row[3];
    return entry;
}

Entry parse_accounted(const Words& row) {
    const auto [id, tasks] = cut(row[0], '_');
    return {std::string(id), "", service_job_of(tasks.value_or(""), row[1])};
}

} // namespace stint::engines::slurm
