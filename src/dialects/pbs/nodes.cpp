#include "dialects/pbs/nodes.hpp"

#include "dialects/pbs/table.hpp"
#include "dialects/pbs/values.hpp"

#include <algorithm>
#include <array>

namespace stint::pbs {
namespace {

using enum Column::Fit;

std::string kilobytes(Mebibytes size) { return fmt("{}kb", size.count * 1024); }
std::string short_size(Mebibytes size) { return size == Mebibytes{} ? "0kb" : rounded_size_text(in_bytes(size), 999); }

std::string jobs_text(const NodeStatus& status, Dialect flavour, bool lists_slots) {
    Words entries;
    std::uint32_t slot = 0;
    for (const auto* job : status.jobs) {
        const auto id = id_text(*job);
        if (!lists_slots) entries.push_back(id);
        const auto cpus = job->cpus() / std::max<std::size_t>(1, job->placement.hosts.size());
        for (std::size_t cpu = 0; lists_slots && cpu < cpus; ++cpu, ++slot)
            entries.push_back(flavour == Dialect::Torque ? fmt("{}/{}", slot, id) : fmt("{}/{}", id, slot));
    }
    return join(entries, flavour == Dialect::Torque ? "," : ", ");
}

void add_resources(Record& record, const Node& node) {
    const auto available = [&](std::string_view name, std::string value) {
        record.add("resources_available", name, std::move(value));
    };
    available("arch", "linux");
    record.add("resources_available", "host", node.name, Attribute::Json::Text);
    if (node.memory != Mebibytes{}) available("mem", kilobytes(node.memory));
    available("ncpus", std::to_string(node.cpus));
    if (node.gpus != 0) available("ngpus", std::to_string(node.gpus));
    record.add("resources_available", "vnode", node.name, Attribute::Json::Text);
    for (const auto& feature : node.features) available(feature, "True");
    record.add("resources_assigned", "mem", kilobytes(node.memory_in_use));
    record.add("resources_assigned", "ncpus", std::to_string(node.cpus_in_use));
    if (node.gpus != 0) record.add("resources_assigned", "ngpus", std::to_string(node.gpus_in_use));
}

} // namespace

std::string_view node_state(const NodeStatus& status, Dialect flavour) {
    const auto& node = *status.node;
    if (node.power == Node::Power::Down || node.power == Node::Power::Absent) return "down";
    if (node.power == Node::Power::Starting) return "provisioning";
    if (node.drain) return "offline";
    // One that is not rented yet is free too: a job is all that it takes.
    if (node.cpus_in_use < node.cpus) return status.partition->is_up ? "free" : "offline";
    const auto is_exclusive = [](const Job* job) { return job->spec.resources.exclusive; };
    return flavour == Dialect::Torque || std::ranges::any_of(status.jobs, is_exclusive) ? "job-exclusive" : "job-busy";
}

Record node_record(const NodeStatus& status, Dialect flavour, bool lists_slots) {
    const auto& node = *status.node;
    Record record{.name = node.name};
    if (flavour != Dialect::Torque) record.add_text("Mom", node.name);
    record.add("ntype", flavour == Dialect::Torque ? "cluster" : "PBS");
    record.add("state", std::string(node_state(status, flavour)));
    record.add(flavour == Dialect::Torque ? "np" : "pcpus", std::to_string(node.cpus));
    record.add({}, "jobs", jobs_text(status, flavour, lists_slots), Attribute::Json::List);
    if (flavour == Dialect::Torque) {
        record.add("properties", join(node.features, ","));
        if (node.gpus != 0) record.add("gpus", std::to_string(node.gpus));
        record.add("status", fmt("opsys=linux,ncpus={}{}", node.cpus,
                                 node.memory != Mebibytes{} ? ",physmem=" + kilobytes(node.memory) : ""));
    } else {
        add_resources(record, node);
        record.add_text("queue", status.partition->name);
        record.add("sharing", "default_shared");
    }
    if (node.drain) record.add_text(flavour == Dialect::Torque ? "note" : "comment", node.drain->reason);
    if (node.power == Node::Power::Off) record.add("comment", "starts when a job needs it");
    return record;
}

std::string summary_header(bool of_jobs) {
    if (of_jobs) {
        return "                                                        mem       ncpus   nmics   ngpus\n"
               "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs\n"
               "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------\n";
    }
    return "vnode           state           OS       hardware host            queue        mem     ncpus   nmics   "
           "ngpus  comment\n"
           "--------------- --------------- -------- -------- --------------- ---------- -------- ------- ------- "
           "------- ---------\n";
}

std::string summary_row(const NodeStatus& status, bool of_jobs, bool cuts) {
    const auto& node = *status.node;
    const auto fit = cuts ? Cut : Whole;
    const auto state = node_state(status, Dialect::Pbs);
    const bool knows_memory = node.memory != Mebibytes{};
    const auto number = [](std::uint64_t count) { return std::to_string(count); };
    if (!of_jobs) {
        const std::array<Column, 11> columns{{{15, fit},
                                              {15},
                                              {8, fit},
                                              {8, fit},
                                              {15, fit},
                                              {10, fit},
                                              {8, Right},
                                              {7, Right},
                                              {7, Right},
                                              {7, Right},
                                              {0, Whole}}};
        return table_row(columns,
                         {node.name, state, "", node.architecture, node.name, status.partition->name,
                          knows_memory ? short_size(node.memory) : "", number(node.cpus), "0", number(node.gpus), ""}) +
               '\n';
    }
    Words ids;
    std::size_t suspended = 0;
    for (const auto* job : status.jobs) {
        ids.emplace_back(cut(id_text(*job), '.').head);
        suspended += job->state == State::Suspended ? 1 : 0;
    }
    const auto free_of = [](std::uint32_t all, std::uint32_t used) {
        return fmt("{}/{}", all - std::min(all, used), all);
    };
    const Mebibytes free_memory{node.memory.count - std::min(node.memory, node.memory_in_use).count};
    const std::array<Column, 10> columns{{{15, fit},
                                          {15},
                                          {6, Right},
                                          {5, Right},
                                          {6, Right},
                                          {12, Right},
                                          {7, Right},
                                          {7, Right},
                                          {7, Right},
                                          {0, Whole}}};
    return table_row(columns, {node.name, state, number(ids.size()), number(ids.size() - suspended), number(suspended),
                               knows_memory ? fmt("{}/{}", short_size(free_memory), short_size(node.memory)) : "",
                               free_of(node.cpus, node.cpus_in_use), "0/0", free_of(node.gpus, node.gpus_in_use),
                               join(ids, ",")}) +
           '\n';
}

} // namespace stint::pbs
