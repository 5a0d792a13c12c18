#include "azure/batch_records.hpp"

#include "azure/http.hpp"
#include "azure/json.hpp"
#include "azure/pool_scale.hpp"

namespace stint::azure {
namespace {

std::string with_values(const std::string& code, const std::string& message, const Json::array_t& values,
                        const char* key) {
    auto text = fmt("{}: {}", code, cut(message, '\n').head);
    for (const auto& value : values) text += fmt(" ({}: {})", text_at(value, key), text_at(value, "value"));
    return safe_line(text);
}

void add_pool_nodes(Partition& partition, const Json& record, const Json& counts) {
    using enum Node::Power;
    const auto counted = [&](std::string_view states) {
        std::uint32_t count = 0;
        for (const auto state : split(states, ' '))
            count += count_at(counts, fmt("dedicated.{}", state)) + count_at(counts, fmt("lowPriority.{}", state));
        return count;
    };
    add_nodes(partition, counted("running"), On, true);
    add_nodes(partition, counted("idle"), On, false);
    add_nodes(partition, counted("creating starting waitingForStartTask rebooting reimaging"), Starting, false);
    add_nodes(partition, counted("unusable startTaskFailed offline unknown preempted"), Down, false);
    const auto wanted = count_at(record, "targetDedicatedNodes") + count_at(record, "targetLowPriorityNodes");
    const auto listed = static_cast<std::uint32_t>(partition.nodes.size());
    add_nodes(partition, wanted - std::min(wanted, listed), Starting, false);
    // Of another's formula it is known only that it can give some.
    const auto most =
        partition.pool.value_or(Pool{}).most_nodes.value_or(at(record, "enableAutoScale") == true ? 1 : 0);
    add_nodes(partition, most - std::min(most, static_cast<std::uint32_t>(partition.nodes.size())), Off, false);
}

} // namespace

BatchAccount parse_batch_account(const Json& record) {
    const auto host = text_at(record, "properties.accountEndpoint");
    return {origin_of(host.contains("://") ? host : "https://" + host), text_at(record, "location"),
            text_at(record, "properties.autoStorage.storageAccountId"), Quotas::of_batch_account(record)};
}

Partition parse_pool(const Json& record, const Json& counts, const Json& sizes) {
    const auto& machine = at(record, "virtualMachineConfiguration");
    const auto scale = PoolScale::parse(text_at(record, "autoScaleFormula"));
    const Pool pool{.id = text_at(record, "id"),
                    .slots = std::max(1U, count_at(record, "taskSlotsPerNode")),
                    .is_windows = lowercase(text_at(machine, "nodeAgentSKUId")).contains("windows") ||
                                  at(record, "cloudServiceConfiguration").is_object(),
                    .joins_nodes = at(record, "enableInterNodeCommunication") == true,
                    .has_containers = at(machine, "containerConfiguration").is_object(),
                    .most_nodes = scale.transform([](const PoolScale& own) { return own.most; })};
    // A pool of both kinds, or of none just now, is priced as the dearer.
    const bool is_spot =
        scale ? scale->is_spot
              : count_at(record, "targetDedicatedNodes") + count_at(record, "currentDedicatedNodes") == 0 &&
                    count_at(record, "targetLowPriorityNodes") + count_at(record, "currentLowPriorityNodes") != 0;
    Partition partition{.name = pool.id,
                        .machine =
                            kind_of(text_at(record, "vmSize"), is_spot, sizes, pool.is_windows ? "Windows" : "Linux"),
                        .is_up = !is_among(text_at(record, "state"), "deleting"),
                        .service = Service::Batch,
                        .pool = pool};
    partition.default_memory_per_cpu = {partition.machine.memory.count / partition.machine.cpus / 2};
    add_pool_nodes(partition, record, counts);
    if (pool.is_windows) {
        for (auto& node : partition.nodes) node.system = "Windows";
    }
    return partition;
}

Phase parse_batch_job(const Json& record) {
    const auto state = text_at(record, "state");
    if (is_among(state, "deleting")) return Phase::Cancelled;
    if (!is_among(state, "completed")) return Phase::Running;
    return is_among(text_at(record, "executionInfo.terminateReason"), "AllTasksComplete AllTasksCompleted")
               ? Phase::Completed
               : Phase::Cancelled;
}

BatchTask parse_task(const Json& record) {
    const auto& execution = at(record, "executionInfo");
    const auto& failure = at(execution, "failureInfo");
    BatchTask task{.id = text_at(record, "id"),
                   .started = parse_timestamp(text_at(execution, "startTime")),
                   .ended = parse_timestamp(text_at(execution, "endTime")),
                   .requeues = count_at(execution, "requeueCount"),
                   .node = text_at(record, "nodeInfo.nodeId")};
    // Windows' codes are unsigned.
    if (const auto code = number_at(execution, "exitCode"); code && std::abs(*code) < 0x1p32)
        task.exit_code = static_cast<std::int32_t>(static_cast<std::int64_t>(*code));
    const auto code = text_at(failure, "code");
    if (!code.empty())
        task.failure = with_values(code, text_at(failure, "message"), list_at(failure, "details"), "name");
    const auto state = text_at(record, "state");
    if (is_among(state, "running")) task.phase = Phase::Running;
    if (is_among(state, "completed"))
        task.phase = code == "TaskEnded"                   ? Phase::Cancelled
                     : task.exit_code == 0 && code.empty() ? Phase::Completed
                                                           : Phase::Failed;
    return task;
}

std::string describe_batch_error(const Json& error) {
    const auto message = text_at(error, "message.value");
    return message.empty() ? "" : with_values(text_at(error, "code"), message, list_at(error, "values"), "key");
}

} // namespace stint::azure
