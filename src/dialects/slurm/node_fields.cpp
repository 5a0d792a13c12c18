#include "dialects/slurm/node_fields.hpp"

#include "core/host_list.hpp"
#include "dialects/slurm/times.hpp"
#include "dialects/slurm/values.hpp"
#include "os/host.hpp"

namespace stint::slurm {
namespace {

using NodeRef = const NodeEntry&;

std::string name(NodeRef e) { return e.node->name; }
std::string features(NodeRef e) { return node_features(*e.node); }
std::string power_mark(NodeRef e) {
    return e.node->power == Node::Power::Off ? "~" : e.node->power == Node::Power::Starting ? "#" : "";
}
std::string state(NodeRef e) { return std::string(node_state(*e.node)) + power_mark(e); }

std::string short_state(NodeRef e) {
    const auto word = node_state(*e.node);
    return std::string(word == "mixed" ? "mix" : word == "draining" ? "drng" : word.substr(0, 5)) + power_mark(e);
}

// Allocated/idle/other/total
std::string tally(NodeRef e, bool of_cpus) {
    const auto count = count_by_use(e, of_cpus);
    return fmt("{}/{}/{}/{}", count.allocated, count.idle, count.other, count.total());
}

std::string busy_and_idle(NodeRef e) {
    const auto text = tally(e, false);
    return text.substr(0, text.find('/', text.find('/') + 1));
}

std::string node_list(NodeRef e) {
    Words names;
    for (const auto* node : e.nodes) names.push_back(node->name);
    return fold_hosts(names);
}

// clang-format off
const auto node_rows = std::to_array<Field<NodeEntry>>({
    {{"AllocMem", 0, "ALLOCMEM"}, [](NodeRef e) { return std::to_string(e.node->memory_in_use.count); }},
    {{"AllocNodes", 'S', "ALLOCNODES"}, always<"all">},
    {{"Available", 'a', "AVAIL"}, [](NodeRef e) { return std::string(e.partition->is_up ? "up" : "down"); }},
    {{"Cluster", 'V', "CLUSTER"}, [](NodeRef e) { return e.cluster->name; }},
    {{"Comment", 0, "COMMENT"}, always<"(null)">},
    {{"Cores", 'Y', "CORES"}, [](NodeRef e) { return std::to_string(e.node->cpus); }},
    {{"CPUs", 'c', "CPUS"}, [](NodeRef e) { return std::to_string(e.node->cpus); }, [](NodeRef e) { return std::int64_t{e.node->cpus}; }},
    {{"CPUsLoad", 'O', "CPU_LOAD"}, [](NodeRef e) { return e.partition->machine.name.empty() ? fmt("{:.2f}", e.node->load_percent / 100.0) : "N/A"; }},
    {{"CPUsState", 'C', "CPUS(A/I/O/T)"}, [](NodeRef e) { return tally(e, true); }},
    {{"DefaultTime", 'L', "DEFAULTTIME"}, [](NodeRef e) { return e.partition->default_time.transform(short_duration).value_or("n/a"); }},
    {{"Disk", 'd', "TMP_DISK"}, always<"0">},
    {{"Extra", 0, "EXTRA"}, always<"(null)">},
    {{"Port", 0, "PORT"}, always<"0">},
    {{"Features", 'f', "AVAIL_FEATURES"}, features},
    {{"features_act", 'b', "ACTIVE_FEATURES"}, features},
    {{"FreeMem", 'e', "FREE_MEM"}, [](NodeRef e) { return e.partition->machine.name.empty() ? std::to_string(e.node->memory_free.count) : "N/A"; }},
    {{"Gres", 'G', "GRES"}, [](NodeRef e) { return node_gres(*e.node); }},
    {{"GresUsed", 0, "GRES_USED"}, [](NodeRef e) { return e.node->gpus != 0 ? fmt("gpu:{}", e.node->gpus_in_use) : "(null)"; }},
    {{"Groups", 'g', "GROUPS"}, always<"all">},
    {{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"}, always<"UNLIMITED">},
    {{"Memory", 'm', "MEMORY"}, [](NodeRef e) { return std::to_string(e.node->memory.count); }, [](NodeRef e) { return static_cast<std::int64_t>(e.node->memory.count); }},
    {{"NodeAddr", 'o', "NODE_ADDR"}, name},
    {{"NodeAI", 'A', "NODES(A/I)"}, busy_and_idle},
    {{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, [](NodeRef e) { return tally(e, false); }},
    {{"NodeHost", 'n', "HOSTNAMES"}, name},
    {{"NodeList", 'N', "NODELIST"}, node_list},
    {{"Nodes", 'D', "NODES"}, [](NodeRef e) { return std::to_string(e.nodes.size()); }, [](NodeRef e) { return static_cast<std::int64_t>(e.nodes.size()); }},
    {{"OverSubscribe", 'h', "OVERSUBSCRIBE"}, always<"NO">},
    {{"Partition", 'P', "PARTITION"}, [](NodeRef e) { return e.partition->name + (e.partition->is_default ? "*" : ""); }},
    {{"PartitionName", 'R', "PARTITION"}, [](NodeRef e) { return e.partition->name; }},
    {{"PreemptMode", 'M', "PREEMPT_MODE"}, always<"OFF">},
    {{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"}, always<"1">},
    {{"PriorityTier", 'p', "PRIO_TIER"}, always<"1">},
    {{"Reason", 'E', "REASON"}, [](NodeRef e) { return e.node->drain ? e.node->drain->reason : "none"; }},
    {{"Reservation", 'i', "RESERVATION"}, always<"">},
    {{"Root", 'r', "ROOT"}, always<"no">},
    {{"Size", 's', "JOB_SIZE"}, always<"1-infinite">},
    {{"Sockets", 'X', "SOCKETS"}, always<"1">},
    {{"SocketCoreThread", 'z', "S:C:T"}, [](NodeRef e) { return fmt("1:{}:1", e.node->cpus); }},
    {{"StateCompact", 't', "STATE"}, short_state},
    {{"StateComplete", 0, "STATECOMPLETE"}, [](NodeRef e) { return lowercase(join(node_state_flags(*e.node), "+")); }},
    {{"StateLong", 'T', "STATE"}, state},
    {{"Threads", 'Z', "THREADS"}, always<"1">},
    {{"Time", 'l', "TIMELIMIT"}, [](NodeRef e) { return e.partition->longest_time.transform(short_duration).value_or("infinite"); }},
    {{"TimeStamp", 'H', "TIMESTAMP"}, [](NodeRef e) { return e.node->drain ? instant_text(e.node->drain->since, "") : "Unknown"; }},
    {{"User", 'u', "USER"}, [](NodeRef e) { return e.node->drain ? os::current_user().name : "Unknown"; }},
    {{"UserLong", 'U', "USER"}, [](NodeRef e) { return e.node->drain ? fmt("{}({})", os::current_user().name, os::current_user().uid) : "Unknown"; }},
    {{"Version", 'v', "VERSION"}, [](NodeRef) { return std::string(slurm_release); }},
    {{"Weight", 'w', "WEIGHT"}, always<"1">},
});
// clang-format on

} // namespace

std::span<const Field<NodeEntry>> node_fields() { return node_rows; }

bool is_summary(const FieldName& field) {
    return field.letter != 0 && std::string_view("ACDFN").contains(field.letter);
}

std::string_view node_state(const Node& node) {
    if (node.power == Node::Power::Absent) return "n/a";
    if (node.power == Node::Power::Down) return "down";
    if (node.drain) return node.cpus_in_use == 0 ? "drained" : "draining";
    if (node.cpus_in_use == 0) return "idle";
    return node.cpus_in_use < node.cpus ? "mixed" : "allocated";
}

UseCount count_by_use(const NodeEntry& entry, bool of_cpus) {
    UseCount count;
    for (const auto* node : entry.nodes) {
        const auto size = of_cpus ? node->cpus : 1;
        const auto busy = std::min(size, node->cpus_in_use);
        count.allocated += busy;
        (node->power == Node::Power::Down || node->drain ? count.other : count.idle) += size - busy;
    }
    return count;
}

Words node_state_flags(const Node& node) {
    auto open = node;
    open.drain.reset();
    Words flags{uppercase(node_state(open))};
    if (node.drain) flags.emplace_back("DRAIN");
    if (node.power == Node::Power::Off) flags.insert(flags.end(), {"CLOUD", "POWERED_DOWN"});
    if (node.power == Node::Power::Starting) flags.insert(flags.end(), {"CLOUD", "POWERING_UP"});
    return flags;
}

std::optional<bool> is_in_state(const Node& node, std::string_view name) {
    static const auto names = split("all allocated cloud completing down drain drained draining drng fail failing "
                                    "future idle maint mixed no_respond "
                                    "npc perfctrs planned power_down powered_down powering_down powering_up "
                                    "reboot_issued reboot_requested reserved "
                                    "resv unknown",
                                    ' ');
    const auto known = std::ranges::find_if(names, [&](auto full) { return abbreviates(name, full, 3); });
    if (known == names.end()) return std::nullopt;
    const auto flags = node_state_flags(node);
    return *known == "all" || (*known == "drng" ? "draining" : *known) == node_state(node) ||
           std::ranges::contains(flags, uppercase(*known)) || (*known == "allocated" && flags[0] == "MIXED");
}

Words partitions_with(const Cluster& cluster, const Node& node) {
    Words names;
    for (const auto& partition : cluster.partitions) {
        if (std::ranges::contains(partition.nodes, node.name, &Node::name)) names.push_back(partition.name);
    }
    return names;
}

std::string node_gres(const Node& node) { return node.gpus != 0 ? fmt("gpu:{}", node.gpus) : "(null)"; }
std::string node_features(const Node& node) { return node.features.empty() ? "(null)" : join(node.features, ","); }

} // namespace stint::slurm
