// bqueues and bhosts, which count slots by queue and by host.
#include "cli/lsf/shared.hpp"
#include "dialects/lsf/job_words.hpp"

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto bqueues_options = std::to_array<lsf::Option>({
    {"w", "", "cut nothing short"},
    {"l", "", "say more of each"},
    {"o", "FORMAT", "the fields to show"},
    {"json", "", "with -o, print JSON"},
    {"noheader", "", "leave the header out"},
    {"clusters", "NAME", "the cluster to list"},
    {"m", "HOST", "only the queues that have that host, or only that host"},
    {"u", "USER", "every queue is open to you", Effect::None},
    {"a", "", "nothing is hidden", Effect::None},
    {"X", "", "hosts are never grouped", Effect::None},
    {"R", "REQUIREMENT", "name the hosts, or filter the lines", Effect::Refused},
});

struct Slots {
    std::uint64_t pending = 0;
    std::uint64_t running = 0;
    std::uint64_t suspended = 0;
};

struct QueueListing {
    Cluster cluster;
    std::map<std::string, Slots> by_queue;
    std::map<std::string, std::uint64_t> suspended_by_host;
};

struct QueueEntry {
    const Partition* partition;
    Slots slots;
};

struct HostEntry {
    const Node* node;
    std::uint64_t suspended = 0;
    bool is_open = true;
};

std::string number(std::uint64_t count) { return std::to_string(count); }
template <class Entry> std::string no_limit(const Entry& /*entry*/) { return ""; }
template <class Entry> std::string zero(const Entry& /*entry*/) { return "0"; }

std::string host_status(const HostEntry& e) {
    if (e.node->power == Node::Power::Down) return "unavail";
    if (!e.is_open) return "closed_Adm";
    // One that is off is started for the next job.
    return e.node->cpus_in_use >= e.node->cpus ? "closed_Full" : "ok";
}

using Q = const QueueEntry&;
using H = const HostEntry&;
// clang-format off
constexpr auto queue_fields = std::to_array<lsf::Field<QueueEntry>>({
    {{"queue_name qname", 15}, [](Q e) { return e.partition->name; }},
    {{"priority prio", 10}, [](Q) { return std::string("30"); }},
    {{"status stat", 12}, [](Q e) { return std::string(e.partition->is_up ? "Open:Active" : "Open:Inact"); }},
    {{"max", 10}, no_limit<QueueEntry>},
    {{"jl_u jlu", 10}, no_limit<QueueEntry>},
    {{"jl_p jlp", 10}, no_limit<QueueEntry>},
    {{"jl_h jlh", 10}, no_limit<QueueEntry>},
    {{"njobs", 10}, [](Q e) { return number(e.slots.pending + e.slots.running + e.slots.suspended); }},
    {{"pend", 10}, [](Q e) { return number(e.slots.pending); }},
    {{"run", 10}, [](Q e) { return number(e.slots.running); }},
    {{"susp", 10}, [](Q e) { return number(e.slots.suspended); }},
    {{"ususp", 10}, [](Q e) { return number(e.slots.suspended); }},
    {{"ssusp", 10}, zero<QueueEntry>},
    {{"rsv", 10}, zero<QueueEntry>},
    {{"description desc", 50}, [](Q e) { return e.partition->machine.name; }},
});
constexpr auto host_fields = std::to_array<lsf::Field<HostEntry>>({
    {{"host_name hname", 20}, [](H e) { return e.node->name; }},
    {{"status stat", 15}, host_status},
    {{"jl_u jlu", 8}, no_limit<HostEntry>},
    {{"max", 8}, [](H e) { return number(e.node->cpus); }},
    {{"njobs", 8}, [](H e) { return number(e.node->cpus_in_use + e.suspended); }},
    {{"run", 8}, [](H e) { return number(e.node->cpus_in_use); }},
    {{"ssusp", 8}, zero<HostEntry>},
    {{"ususp", 8}, [](H e) { return number(e.suspended); }},
    {{"rsv", 8}, zero<HostEntry>},
    {{"ngpus ng", 8}, [](H e) { return number(e.node->gpus); }},
    {{"ngpus_alloc ngu", 12}, [](H e) { return number(e.node->gpus_in_use); }},
});
// clang-format on

Result<QueueListing> list_queues(const lsf::Arguments& arguments) {
    const auto home = TRY(home_for(arguments));
    QueueListing found{TRY(protocol::ask(home, protocol::Describe{}))};
    const auto count = [&](const Job& job) {
        auto& [pending, running, suspended] = found.by_queue[job.spec.partition];
        (job.state == State::Pending     ? pending
         : job.state == State::Suspended ? suspended
                                         : running) += std::uint64_t{lsf::slot_count(job)} * job.job_count();
        if (job.state != State::Suspended) return;
        for (const auto& [host, slots] : lsf::slots_by_host(job, job.cpus())) found.suspended_by_host[host] += slots;
    };
    TRY(visit_jobs(home, {}, count, Dialect::Lsf));
    return found;
}

template <class Entry> struct Style {
    std::string_view command;
    std::string_view counted;
    std::span<const lsf::Field<Entry>> fields;
    std::string_view header;
    std::string (*usual_line)(const Words& values, bool wide); // of every field, with a dash for none
    std::string (*details)(const Entry& entry);
};

template <class Entry>
Result<int> show(const lsf::Arguments& arguments, const Style<Entry>& style, const std::vector<Entry>& entries) {
    const bool has_header = !arguments.has("noheader");
    if (const auto layout = TRY(layout_of(arguments, style.fields))) {
        std::vector<Words> rows;
        rows.reserve(entries.size());
        for (const auto& entry : entries) rows.push_back(layout->values(style.fields, entry));
        print_records(style.command, style.counted, *layout, rows, arguments);
        return 0;
    }
    const bool is_long = arguments.has("l");
    if (has_header && !is_long) print(style.header);
    for (const auto& entry : entries) {
        Words values;
        for (const auto& field : style.fields) values.push_back(field.value(entry));
        std::ranges::replace(values, "", "-");
        if (is_long) print(style.details(entry) + std::string(style.header));
        print(style.usual_line(values, is_long || arguments.has("w")));
    }
    return 0;
}

std::string queue_line(const Words& v, bool wide) {
    return fmt("{} {:>3}  {:<14} {:>4} {:>4} {:>4} {:>4} {:>5} {:>5} {:>5} {:>5}\n", lsf::cell(v[0], 15, wide), v[1],
               v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10]);
}

std::string queue_details(const QueueEntry& entry) {
    const auto& partition = *entry.partition;
    const auto size = partition.machine.name.empty() ? "" : ", each a " + partition.machine.name;
    auto text = fmt("\nQUEUE: {}\n  -- {} host(s){}.{}\n\n", partition.name, partition.nodes.size(), size,
                    partition.is_default ? "  This is the default queue." : "");
    for (const auto& [kind, time] :
         {std::pair("DEFAULT", partition.default_time), std::pair("MAXIMUM", partition.longest_time)}) {
        if (time) text += fmt("{} LIMITS:\n RUNLIMIT\n {}.0 min\n\n", kind, time->count() / 60);
    }
    return text + "PARAMETERS/STATISTICS\n";
}

std::string host_line(const Words& v, bool wide) {
    return fmt("{} {:<15} {} {:>6} {:>6} {:>6} {:>6} {:>6} {:>6}\n", lsf::cell(v[0], 18, wide),
               wide ? v[1] : cut(v[1], '_').head, v[2], v[3], v[4], v[5], v[6], v[7], v[8]);
}

std::string host_details(const HostEntry& entry) {
    const auto& node = *entry.node;
    const auto memory = node.memory == Mebibytes{}
                            ? "-"
                            : fmt("{}M, of which {}M is reserved", node.memory.count, node.memory_in_use.count);
    return fmt("\nHOST  {}\n MEMORY: {}\n GPUS: {}\n RESOURCES: ({})\n", node.name, memory, node.gpus,
               join(node.features, " "));
}

} // namespace

Result<int> bqueues(const Words& words) {
    const auto arguments = TRY(
        read_arguments("bqueues [OPTIONS] [QUEUE...]\nCounts the slots of each queue's jobs.", bqueues_options, words));
    if (!arguments) return 0;
    auto found = TRY(list_queues(*arguments));
    const auto& partitions = found.cluster.partitions;
    for (const auto& name : arguments->operands) {
        if (!std::ranges::contains(partitions, name, &Partition::name)) return lsf::refuse(name, "No such queue");
    }
    std::vector<QueueEntry> entries;
    for (const auto& partition : partitions) {
        const auto is_named = [&](const Node& node) {
            return passes(split_list(arguments->value("m").value_or(""), blanks), node.name);
        };
        if (arguments->has("m") && std::ranges::none_of(partition.nodes, is_named)) continue;
        if (passes(arguments->operands, partition.name))
            entries.push_back({&partition, found.by_queue[partition.name]});
    }
    return show<QueueEntry>(*arguments,
                            {"bqueues", "QUEUES", queue_fields,
                             "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP\n",
                             queue_line, queue_details},
                            entries);
}

Result<int> bhosts(const Words& words) {
    const auto arguments =
        TRY(read_arguments("bhosts [OPTIONS] [HOST...]\nCounts each host's slots.", bqueues_options, words));
    if (!arguments) return 0;
    auto found = TRY(list_queues(*arguments));
    std::vector<HostEntry> entries;
    for (const auto& partition : found.cluster.partitions) {
        for (const auto& node : partition.nodes) {
            const auto suspended = found.suspended_by_host[node.name];
            if (passes(arguments->operands, node.name) &&
                passes(split_list(arguments->value("m").value_or(""), blanks), node.name))
                entries.push_back({&node, suspended, partition.is_up && !node.drain});
        }
    }
    for (const auto& name : arguments->operands) {
        if (std::ranges::none_of(entries, [&](const HostEntry& entry) { return entry.node->name == name; }))
            return lsf::refuse(name, lsf::reason_of({Fault::UnknownNode}));
    }
    return show<HostEntry>(*arguments,
                           {"bhosts", "HOSTS", host_fields,
                            "HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV\n",
                            host_line, host_details},
                           entries);
}

} // namespace stint::cli
