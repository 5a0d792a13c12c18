#include "azure/records.hpp"

#include "azure/http.hpp"
#include "azure/json.hpp"

#include <algorithm>

namespace stint::azure {
namespace {

// More than any quota, and few enough to list.
constexpr std::uint32_t most_nodes = 65'000;

// Azure ML's limit on low-priority nodes.
constexpr Seconds longest_spot_job = std::chrono::days(7);

} // namespace

void add_nodes(Partition& partition, std::uint32_t count, Node::Power power, bool busy) {
    const auto& kind = partition.machine;
    for (; count > 0 && partition.nodes.size() < most_nodes; --count) {
        partition.nodes.push_back({.name = fmt("{}-{}", partition.name, partition.nodes.size() + 1),
                                   .cpus = kind.cpus,
                                   .cpus_in_use = busy ? kind.cpus : 0,
                                   .memory = kind.memory,
                                   .gpus = kind.gpus,
                                   .features = {kind.name},
                                   .architecture = "x86_64",
                                   .system = "Linux",
                                   .power = power});
    }
}

bool is_among(std::string_view word, std::string_view words) {
    return std::ranges::any_of(split(words, ' '), [&](auto known) { return same_ignoring_case(word, known); });
}

// The list of statuses is open, and only three are final.
Phase phase_of(std::string_view status, bool has_started) {
    if (is_among(status, "Completed")) return Phase::Completed;
    if (is_among(status, "Failed")) return Phase::Failed;
    if (is_among(status, "Canceled Cancelled")) return Phase::Cancelled;
    if (is_among(status, "NotStarted Starting Provisioning Preparing Queued")) return Phase::Waiting;
    return has_started || is_among(status, "Running Finalizing") ? Phase::Running : Phase::Waiting;
}

Run parse_run(const Json& record) {
    Run run{.name = text_at(record, "runId"),
            .parent = text_at(record, "parentRunId"),
            .title = text_at(record, "displayName"),
            .compute = text_at(record, "target"),
            .user = text_at(record, "createdBy.userName"),
            .status = text_at(record, "status"),
            .nodes =
                std::max({1U, count_at(record, "compute.instanceCount"), count_at(record, "computeRequest.nodeCount")}),
            .created = parse_timestamp(text_at(record, "createdUtc") + text_at(record, "createdTimeUtc")),
            .started = parse_timestamp(text_at(record, "startTimeUtc")),
            .ended = parse_timestamp(text_at(record, "endTimeUtc"))};
    run.phase = phase_of(run.status, run.started.has_value());
    const auto& properties = at(record, "properties");
    const auto source = properties.is_object() ? properties.value("azureml.runsource", Json()) : Json();
    run.is_container = is_among(text_at(record, "runType"), "hyperdrive azureml.PipelineRun") || source == "hyperdrive";
    run.remark =
        safe_line(text_at(record, run.phase == Phase::Waiting ? "queueingInfo.message" : "error.error.message"));
    return run;
}

Run parse_job(const Json& record) {
    const auto compute = text_at(record, "properties.computeId");
    Run run{.name = text_at(record, "name"),
            .title = text_at(record, "properties.displayName"),
            .compute = compute.substr(compute.rfind('/') + 1),
            .user = text_at(record, "systemData.createdBy"),
            .status = text_at(record, "properties.status"),
            .is_container = !is_among(text_at(record, "properties.jobType"), "Command"),
            .nodes = std::max(1U, count_at(record, "properties.resources.instanceCount")),
            .created = parse_timestamp(text_at(record, "systemData.createdAt"))};
    run.phase = phase_of(run.status, false);
    return run;
}

std::optional<Partition> parse_compute(const Json& record, const Json& sizes) {
    using enum Node::Power;
    const auto type = text_at(record, "properties.computeType");
    if (!is_among(type, "AmlCompute ComputeInstance")) return std::nullopt;
    const auto& details = at(record, "properties.properties");
    const auto priority = text_at(details, "vmPriority");
    Partition partition{.name = text_at(record, "name"),
                        .machine = kind_of(text_at(details, "vmSize"), is_among(priority, "LowPriority Spot"), sizes),
                        .is_up = is_among(text_at(record, "properties.provisioningState"), "Succeeded Updating")};
    partition.default_memory_per_cpu = {partition.machine.memory.count / partition.machine.cpus / 2};
    if (is_among(type, "ComputeInstance")) {
        const auto state = text_at(details, "state");
        partition.is_instance = true;
        partition.is_up = is_among(state, "Running JobRunning");
        add_nodes(partition, 1, partition.is_up ? On : Down, is_among(state, "JobRunning"));
        partition.nodes[0].name = partition.name;
        return partition;
    }
    partition.lacks_identity = !lowercase(text_at(record, "identity.type")).contains("assigned");
    if (partition.machine.is_spot) partition.longest_time = longest_spot_job;
    const auto counted = [&](std::string_view state) {
        return count_at(details, fmt("nodeStateCounts.{}NodeCount", state));
    };
    add_nodes(partition, counted("running"), On, true);
    add_nodes(partition, counted("idle"), On, false);
    add_nodes(partition, counted("preparing"), Starting, false);
    add_nodes(partition, counted("unusable"), Down, false);
    const auto most = count_at(details, "scaleSettings.maxNodeCount");
    add_nodes(partition, most, Off, false);
    partition.nodes.resize(std::min<std::size_t>(most, partition.nodes.size()));
    return partition;
}

Datastore parse_datastore(const Json& record) {
    const auto& properties = at(record, "properties");
    return {.name = text_at(record, "name"),
            .account = text_at(properties, "accountName"),
            .container = text_at(properties, "containerName") + text_at(properties, "fileShareName"),
            .endpoint = text_at(properties, "endpoint"),
            .has_secret = !is_among(text_at(properties, "credentials.credentialsType"), "None")};
}

} // namespace stint::azure
