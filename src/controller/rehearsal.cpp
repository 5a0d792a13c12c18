#include "controller/rehearsal.hpp"

#include "controller/admission.hpp"
#include "core/host_list.hpp"
#include "dialects/all/settings.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace stint::controller {
namespace {

// Logical nodes share the CPUs. A small machine still gets enough of them to show a script's faults.
constexpr std::uint32_t fewest_logical_nodes = 4;
constexpr std::uint32_t most_logical_nodes = 16;

void note_change(JobSpec& spec, std::string change) {
    if (spec.rehearsal) spec.rehearsal->changes.push_back(std::move(change));
}

void drop_site_names(JobSpec& spec, const Partition& partition) {
    const auto drop = [&](std::string_view what, std::string& value) {
        if (!value.empty()) note_change(spec, fmt("{} '{}' is left out", what, std::exchange(value, {})));
    };
    if (!spec.partition.empty() && spec.partition != partition.name) {
        note_change(spec, fmt("the partition '{}' is '{}' here", spec.partition, partition.name));
        spec.partition_alias = std::exchange(spec.partition, partition.name);
    }
    if (meets_constraint(spec.constraint, partition.nodes[0].features) != true)
        drop("the site's resource or feature", spec.constraint);
    drop("the list of nodes", spec.required_nodes);
    drop("the list of nodes to avoid", spec.excluded_nodes);
    drop("the reservation", spec.reservation);
    drop("the licence", spec.licenses);
    drop("the container", spec.cloud.image);
    if (spec.cloud.environment != active_environment) drop("the environment", spec.cloud.environment);
    for (const auto& mount : spec.cloud.mounts) note_change(spec, fmt("nothing is mounted at {}", mount.path));
    spec.cloud = {.experiment = spec.cloud.experiment};
    if (!spec.mail_events.empty()) note_change(spec, "no mail is sent");
}

// Missing folders are made, but not another site's /scratch, even by a user who could.
bool can_write_in(std::string folder, const JobSpec& spec) {
    if (folder == "/dev") return true;
    const bool is_missing = !os::exists(folder);
    while (!os::exists(folder)) folder = os::parent_directory(folder);
    const auto is_above = [&](const std::string& top) { return Mount{top}.holds(folder); };
    return access(folder.c_str(), W_OK) == 0 &&
           (!is_missing ||
            std::ranges::any_of(Words{spec.submit_dir, spec.work_dir, os::current_user().home, "/tmp"}, is_above));
}

void move_into_submit_folder(JobSpec& spec) {
    if (!os::exists(spec.work_dir)) {
        note_change(spec, fmt("there is no folder {}, so it starts in {}", spec.work_dir, spec.submit_dir));
        spec.work_dir = spec.submit_dir;
    }
    if (!spec.is_batch()) return;
    const Job job{.spec = spec};
    for (const auto stream : {&Streams::output, &Streams::error}) {
        auto& pattern = spec.streams.*stream;
        const auto folder = os::parent_directory(plain_path(dialects::stream_path(job, stream)));
        if (can_write_in(folder, spec)) continue;
        const auto name = pattern.empty() || pattern.ends_with('/') ? "" : os::base_name(pattern);
        note_change(spec, fmt("standard {} goes to {} in place of {}", stream == &Streams::output ? "output" : "error",
                              spec.submit_dir, folder));
        pattern = name.empty() ? "" : os::absolute_path(name, spec.submit_dir);
    }
    if (const auto input = dialects::stream_path(job, &Streams::input);
        !spec.streams.input.contains('%') && !os::exists(input)) {
        note_change(spec, fmt("there is no file {}, so it has no input", input));
        spec.streams.input.clear();
    }
}

Result<> drop_unknown_jobs(JobSpec& spec, ledger::Ledger& ledger) {
    auto& dependencies = spec.dependencies;
    std::set<JobId> unknown;
    for (const auto& term : dependencies.terms) {
        if (term.job == JobId{} || TRY(ledger.standing(term.job, std::nullopt)).exists ||
            !unknown.insert(term.job).second)
            continue;
        note_change(spec, fmt("there is no job {} to wait for", to_string(term.job)));
    }
    if (unknown.empty()) return {};
    // A formula cannot lose a term.
    std::erase_if(dependencies.terms,
                  [&](const auto& term) { return !dependencies.formula.empty() || unknown.contains(term.job); });
    dependencies.formula.clear();
    return {};
}

// How many nodes its own site would have given it, as far as it says.
std::uint32_t nodes_meant(const JobSpec& spec) {
    const auto& wanted = spec.resources;
    if (wanted.exact_nodes || wanted.nodes > 1) return wanted.nodes;
    if (wanted.tasks_per_node) return ((wanted.task_count() - 1) / *wanted.tasks_per_node) + 1;
    // A chunk of several CPUs is written for one node.
    const bool has_chunks = spec.dialect == Dialect::Pbs || spec.dialect == Dialect::Torque;
    return has_chunks && wanted.cpus_per_task > 1U ? wanted.task_count() : 1;
}

// Tasks come before their threads, since one rank alone would not show that MPI works.
void shrink_each_node(Resources& wanted, std::uint32_t nodes, const Node& room) {
    const auto each = wanted.on_each_node();
    const auto tasks = std::min(each.task_count(), room.cpus);
    if (wanted.tasks) wanted.tasks = std::min(*wanted.tasks, tasks * nodes);
    if (wanted.tasks_per_node) wanted.tasks_per_node = std::min(*wanted.tasks_per_node, tasks);
    if (wanted.cpus_per_task) wanted.cpus_per_task = std::min(*wanted.cpus_per_task, room.cpus / tasks);
    wanted.least_cpus = std::min(wanted.least_cpus, room.cpus);
    wanted.gpus = std::min(each.gpus, room.gpus) * (wanted.gpus_in_all ? nodes : 1);
    wanted.nodes = nodes;
    const auto after = wanted.on_each_node();
    if (after.memory_for(after.cpu_count()) <= room.memory) return;
    if (auto& memory = wanted.memory; memory && memory->per == MemoryRequest::Per::Cpu)
        memory->amount = {std::max<std::uint64_t>(1, room.memory.count / after.cpu_count())};
    else memory = {room.memory, MemoryRequest::Per::Node};
}

void note_sizes(JobSpec& spec, const Resources& before) {
    const auto& after = spec.resources;
    const auto say = [&](std::string_view what, const auto& was, const auto& is) {
        if (was != is) note_change(spec, fmt("{}: {} in place of {}", what, is, was));
    };
    const auto memory_of = [](const Resources& all) {
        const auto each = all.on_each_node();
        return slurm::size_text(each.memory_for(each.cpu_count()));
    };
    say("nodes", before.nodes, after.nodes);
    say("tasks", before.task_count(), after.task_count());
    say("CPUs on each node", before.on_each_node().cpu_count(), after.on_each_node().cpu_count());
    say("memory on each node", memory_of(before), memory_of(after));
    say("GPUs on each node", before.on_each_node().gpus, after.on_each_node().gpus);
}

} // namespace

Result<> detach_from_site(JobSpec& spec, const Partition& partition, ledger::Ledger& ledger, Instant now) {
    drop_site_names(spec, partition);
    move_into_submit_folder(spec);
    if (spec.deadline && *spec.deadline < now + spec.time_limit.value_or(Seconds{})) {
        note_change(spec, "the deadline, which it could not meet, is left out");
        spec.deadline.reset();
    }
    return drop_unknown_jobs(spec, ledger);
}

void shrink_to_fit(JobSpec& spec, const Partition& partition) {
    auto& wanted = spec.resources;
    wanted.nodes = nodes_meant(spec);
    wanted.exact_nodes = true;
    const auto before = wanted;
    auto room = partition.nodes[0];
    if (wanted.visible_gpus) room.gpus = static_cast<std::uint32_t>(wanted.visible_gpus->size());
    const bool is_one_node = partition.nodes.size() == 1;
    const auto nodes =
        std::min(wanted.nodes, is_one_node ? std::clamp(room.cpus, fewest_logical_nodes, most_logical_nodes)
                                           : static_cast<std::uint32_t>(partition.nodes.size()));
    if (is_one_node) {
        room.cpus = std::max(1U, room.cpus / nodes);
        room.memory.count /= nodes;
    }
    shrink_each_node(wanted, nodes, room);
    note_sizes(spec, before);
    if (nodes > 1) note_change(spec, fmt("its {} nodes are logical ones, all on this machine", nodes));
    // The job's variables repeat these.
    const auto gpus = wanted.on_each_node().gpus;
    if (gpus == before.on_each_node().gpus && nodes == before.nodes) return;
    const bool names_each = spec.attributes.contains("--gpus-per-node");
    std::erase_if(spec.attributes, [](const auto& attribute) { return attribute.first.starts_with("--gpus"); });
    if (names_each) spec.attributes["--gpus-per-node"] = std::to_string(gpus);
}

} // namespace stint::controller
