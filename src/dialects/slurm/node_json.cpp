// Nodes and partitions.
#include "dialects/slurm/json.hpp"

#include "core/host_list.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

std::string gpus_as_gres(std::uint32_t gpus) { return gpus != 0 ? fmt("gpu:{}", gpus) : ""; }

std::string node_tres(std::uint64_t cpus, Mebibytes memory, std::uint64_t gpus) {
    return fmt("cpu={0},mem={1}M,billing={0}{2}", cpus, memory.count, gpus != 0 ? fmt(",gres/gpu={}", gpus) : "");
}

// It is known only of this machine.
Json free_memory(const Node& node) {
    return json_form::number(node.memory_free == Mebibytes{} ? std::nullopt
                                                             : std::optional<std::int64_t>(node.memory_free.count));
}

Json only(const Json& value) { return {{"minimum", value}, {"maximum", value}}; }

} // namespace

Json node_json(const Cluster& cluster, const Node& node) {
    using json_form::number;
    const auto drain = node.drain.value_or(Drain{});
    Json json{
        {"name", node.name},
        {"address", node.name},
        {"hostname", node.name},
        {"state", node_state_flags(node)},
        {"partitions", partitions_with(cluster, node)},
        {"cluster_name", cluster.name},
        {"architecture", node.architecture},
        {"operating_system", node.system},
        {"version", slurm_release},
        {"boot_time", number(epoch_seconds(node.booted))},
        {"cpus", node.cpus},
        {"effective_cpus", node.cpus},
        {"cores", node.cpus},
        {"alloc_cpus", node.cpus_in_use},
        {"alloc_idle_cpus", node.cpus - std::min(node.cpus, node.cpus_in_use)},
        {"cpu_load", node.load_percent},
        {"real_memory", node.memory.count},
        {"alloc_memory", node.memory_in_use.count},
        {"free_mem", free_memory(node)},
        {"features", node.features},
        {"active_features", node.features},
        {"gres", gpus_as_gres(node.gpus)},
        {"gres_used", node.gpus != 0 ? fmt("gpu:{}", node.gpus_in_use) : ""},
        {"gres_drained", "N/A"},
        {"tres", node_tres(node.cpus, node.memory, node.gpus)},
        {"tres_used", node.cpus_in_use != 0 ? node_tres(node.cpus_in_use, node.memory_in_use, node.gpus_in_use) : ""},
        {"tres_weighted", static_cast<double>(node.cpus_in_use)},
        {"reason", drain.reason},
        {"reason_changed_at", number(epoch_seconds(drain.since))},
        {"reason_set_by_user", node.drain ? os::current_user().name : ""},
        {"next_state_after_reboot", json_form::list_of("INVALID")},
        {"energy",
         {{"average_watts", 0},
          {"base_consumed_energy", 0},
          {"consumed_energy", 0},
          {"current_watts", number({})},
          {"previous_consumed_energy", 0},
          {"last_collected", 0}}}};
    for (const auto name : split("boards sockets threads weight", ' ')) json[name] = 1;
    for (const auto name :
         split("cpu_binding port res_cores_per_gpu specialized_cores specialized_memory temporary_disk", ' '))
        json[name] = 0;
    for (const auto name : split("last_busy resume_after slurmd_start_time", ' ')) json[name] = number({});
    for (const auto name : split("burstbuffer_network_address comment extra gpu_spec instance_id instance_type "
                                 "mcs_label owner reservation specialized_cpus",
                                 ' '))
        json[name] = "";
    json["external_sensors"] = json["power"] = Json::object();
    return json;
}

Json partition_json(const Partition& partition) {
    using json_form::number;
    Node all;
    Words names;
    for (const auto& node : partition.nodes) {
        names.push_back(node.name);
        all.cpus += node.cpus;
        all.gpus += node.gpus;
        all.memory.count += node.memory.count;
    }
    const auto endless = json_form::minutes({});
    const auto memory = static_cast<std::int64_t>(partition.default_memory_per_cpu.count);
    return {{"name", partition.name},
            {"partition", {{"state", json_form::list_of(partition.is_up ? "UP" : "DOWN")}}},
            {"nodes", {{"allowed_allocation", ""}, {"configured", fold_hosts(names)}, {"total", names.size()}}},
            {"cpus", {{"task_binding", 0}, {"total", all.cpus}}},
            {"tres",
             {{"billing_weights", ""},
              {"configured", fmt("{},node={}", node_tres(all.cpus, all.memory, all.gpus), names.size())}}},
            {"defaults",
             {{"memory_per_cpu", memory},
              {"partition_memory_per_cpu", number(memory)},
              {"partition_memory_per_node", number({})},
              {"time", partition.default_time ? json_form::minutes(partition.default_time) : number({})},
              {"job", ""}}},
            {"maximums",
             {{"cpus_per_node", endless},
              {"cpus_per_socket", endless},
              {"memory_per_cpu", 0},
              {"partition_memory_per_cpu", number({})},
              {"partition_memory_per_node", number({})},
              {"nodes", endless},
              {"shares", 1},
              {"oversubscribe", {{"jobs", 1}, {"flags", Json::array()}}},
              {"time", json_form::minutes(partition.longest_time)},
              {"over_time_limit", number({})}}},
            {"minimums", {{"nodes", 0}}},
            {"accounts", {{"allowed", ""}, {"deny", ""}}},
            {"groups", {{"allowed", ""}}},
            {"qos", {{"allowed", ""}, {"deny", ""}, {"assigned", ""}}},
            {"priority", {{"job_factor", 1}, {"tier", 1}}},
            {"timeouts", {{"resume", number({})}, {"suspend", number({})}}},
            {"suspend_time", number({})},
            {"select_type", Json::array()},
            {"grace_time", 0},
            {"alternate", ""},
            {"cluster", ""},
            {"node_sets", ""}};
}

Json node_group_json(const NodeEntry& entry) {
    const auto& node = *entry.node;
    const auto drain = node.drain.value_or(Drain{});
    Words names;
    for (const auto* one : entry.nodes) names.push_back(one->name);
    const auto counts = [&](bool of_cpus) {
        const auto tally = count_by_use(entry, of_cpus);
        return Json{
            {"allocated", tally.allocated}, {"idle", tally.idle}, {"other", tally.other}, {"total", tally.total()}};
    };
    auto nodes = counts(false);
    nodes["hostnames"] = nodes["addresses"] = nodes["nodes"] = names;
    auto cpus = counts(true);
    cpus.update(only(node.cpus));
    cpus["load"] = only(node.load_percent);
    cpus["per_node"] = {{"max", json_form::minutes({})}};
    auto memory = only(node.memory.count);
    memory["free"] = only(free_memory(node));
    memory["allocated"] = node.memory_in_use.count;
    return {
        {"port", 0},
        {"node", {{"state", node_state_flags(node)}}},
        {"nodes", nodes},
        {"cpus", cpus},
        {"sockets", only(1)},
        {"cores", only(node.cpus)},
        {"threads", only(1)},
        {"disk", only(0)},
        {"memory", memory},
        {"weight", only(1)},
        {"features", {{"total", join(node.features, ",")}, {"active", join(node.features, ",")}}},
        {"gres", {{"total", gpus_as_gres(node.gpus)}, {"used", node.gpus != 0 ? fmt("gpu:{}", node.gpus_in_use) : ""}}},
        {"cluster", entry.cluster->name},
        {"comment", ""},
        {"extra", ""},
        {"reason",
         {{"description", drain.reason},
          {"time", epoch_seconds(drain.since)},
          {"user", node.drain ? os::current_user().name : ""}}},
        {"reservation", ""},
        {"partition", partition_json(*entry.partition)}};
}

} // namespace stint::slurm
