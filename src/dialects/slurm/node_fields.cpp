#include "dialects/slurm/node_fields.hpp"

#include "dialects/slurm/values.hpp"

namespace stint::slurm {
namespace {

using Entry = const NodeEntry&;

std::string name(Entry e) { return e.node->name; }
std::string features(Entry e) { return node_features(*e.node); }
std::string state(Entry e) { return std::string(node_state(*e.node)); }
std::string busy_and_idle(Entry e) { return e.node->cpus_in_use != 0 ? "1/0" : "0/1"; }

std::string short_state(Entry e) {
    const auto word = state(e);
    return word == "mixed" ? "mix" : word.substr(0, 5);
}

// clang-format off
const auto rows = std::to_array<Field<NodeEntry>>({
    {{"AllocMem", 0, "ALLOCMEM"}, [](Entry e) { return std::to_string(e.node->memory_in_use.count); }},
    {{"AllocNodes", 'S', "ALLOCNODES"}, always<"all">},
    {{"Available", 'a', "AVAIL"}, always<"up">},
    {{"Cluster", 'V', "CLUSTER"}, [](Entry e) { return e.cluster->name; }},
    {{"Comment", 0, "COMMENT"}, always<"(null)">},
    {{"Cores", 'Y', "CORES"}, [](Entry e) { return std::to_string(e.node->cpus); }},
    {{"CPUs", 'c', "CPUS"}, [](Entry e) { return std::to_string(e.node->cpus); }},
    {{"CPUsLoad", 'O', "CPU_LOAD"}, [](Entry e) { return fmt("{:.2f}", e.node->load_percent / 100.0); }},
    {{"CPUsState", 'C', "CPUS(A/I/O/T)"}, [](Entry e) { return fmt("{}/{}/0/{}", e.node->cpus_in_use, e.node->cpus - e.node->cpus_in_use, e.node->cpus); }},
    {{"DefaultTime", 'L', "DEFAULTTIME"}, always<"n/a">},
    {{"Disk", 'd', "TMP_DISK"}, always<"0">},
    {{"Features", 'f', "AVAIL_FEATURES"}, features},
    {{"features_act", 'b', "ACTIVE_FEATURES"}, features},
    {{"FreeMem", 'e', "FREE_MEM"}, [](Entry e) { return std::to_string(e.node->memory_free.count); }},
    {{"Gres", 'G', "GRES"}, [](Entry e) { return node_gres(*e.node); }},
    {{"GresUsed", 0, "GRES_USED"}, [](Entry e) { return e.node->gpus != 0 ? fmt("gpu:{}", e.node->gpus_in_use) : "(null)"; }},
    {{"Groups", 'g', "GROUPS"}, always<"all">},
    {{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"}, always<"UNLIMITED">},
    {{"Memory", 'm', "MEMORY"}, [](Entry e) { return std::to_string(e.node->memory.count); }},
    {{"NodeAddr", 'o', "NODE_ADDR"}, name},
    {{"NodeAI", 'A', "NODES(A/I)"}, busy_and_idle},
    {{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, [](Entry e) { return busy_and_idle(e) + "/0/1"; }},
    {{"NodeHost", 'n', "HOSTNAMES"}, name},
    {{"NodeList", 'N', "NODELIST"}, name},
    {{"Nodes", 'D', "NODES"}, always<"1">},
    {{"OverSubscribe", 'h', "OVERSUBSCRIBE"}, always<"NO">},
    {{"Partition", 'P', "PARTITION"}, [](Entry e) { return e.partition->name + (e.partition->is_default ? "*" : ""); }},
    {{"PartitionName", 'R', "PARTITION"}, [](Entry e) { return e.partition->name; }},
    {{"PreemptMode", 'M', "PREEMPT_MODE"}, always<"OFF">},
    {{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"}, always<"1">},
    {{"PriorityTier", 'p', "PRIO_TIER"}, always<"1">},
    {{"Reason", 'E', "REASON"}, always<"none">},
    {{"Reservation", 'i', "RESERVATION"}, always<"">},
    {{"Root", 'r', "ROOT"}, always<"no">},
    {{"Size", 's', "JOB_SIZE"}, always<"1-infinite">},
    {{"Sockets", 'X', "SOCKETS"}, always<"1">},
    {{"SocketCoreThread", 'z', "S:C:T"}, [](Entry e) { return fmt("1:{}:1", e.node->cpus); }},
    {{"StateCompact", 't', "STATE"}, short_state},
    {{"StateComplete", 0, "STATECOMPLETE"}, state},
    {{"StateLong", 'T', "STATE"}, state},
    {{"Threads", 'Z', "THREADS"}, always<"1">},
    {{"Time", 'l', "TIMELIMIT"}, always<"infinite">},
    {{"TimeStamp", 'H', "TIMESTAMP"}, always<"Unknown">},
    {{"User", 'u', "USER"}, always<"Unknown">},
    {{"UserLong", 'U', "USER"}, always<"Unknown">},
    {{"Version", 'v', "VERSION"}, [](Entry) { return std::string(slurm_release); }},
    {{"Weight", 'w', "WEIGHT"}, always<"1">},
});
// clang-format on

} // namespace

std::span<const Field<NodeEntry>> node_fields() { return rows; }

std::string_view node_state(const Node& node) {
    if (node.cpus_in_use == 0) return "idle";
    return node.cpus_in_use < node.cpus ? "mixed" : "allocated";
}

std::string node_gres(const Node& node) { return node.gpus != 0 ? fmt("gpu:{}", node.gpus) : "(null)"; }
std::string node_features(const Node& node) { return node.features.empty() ? "(null)" : join(node.features, ","); }

} // namespace stint::slurm
