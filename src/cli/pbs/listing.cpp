#include "cli/pbs/listing.hpp"

#include "cli/pbs/census.hpp"
#include "dialects/pbs/queues.hpp"

namespace stint::cli::pbs_cli {

Result<pbs::RecordStyle> record_style(const Arguments& arguments, pbs::RecordStyle::Format usual) {
    using enum pbs::RecordStyle::Format;
    const auto name = lowercase(arguments.value("format").value_or(""));
    if (arguments.has("format") && name != "json" && name != "dsv") return fail(Fault::Usage, "-F takes json or dsv");
    pbs::RecordStyle style{name == "json"  ? Json
                           : name == "dsv" ? Delimited
                                           : usual,
                           arguments.value("delimiter").value_or("|"), "", os::now()};
    if (style.delimiter.empty()) return fail(Fault::Usage, "-D takes at least one character");
    return style;
}

std::vector<pbs::NodeStatus> nodes_of(const Cluster& cluster, const std::vector<Job>& running) {
    std::vector<pbs::NodeStatus> nodes;
    for (const auto& partition : cluster.partitions) {
        for (const auto& node : partition.nodes) {
            auto& status = nodes.emplace_back(&node, &partition);
            for (const auto& job : running) {
                if (job.placement.node == node.name || std::ranges::contains(job.placement.hosts, node.name))
                    status.jobs.push_back(&job);
            }
        }
    }
    return nodes;
}

Result<std::vector<Job>> running_jobs(const protocol::Home& home) {
    std::vector<Job> running;
    const auto keep = [&](Job& job) {
        if (is_active(job.state)) running.push_back(job);
    };
    return visit_jobs(home, {}, keep, std::nullopt).transform([&] { return std::move(running); });
}

Result<JobCounts> count_jobs(const protocol::Home& home, Dialect flavour) {
    JobCounts counts;
    TRY(take_census(home, {}, [&](const pbs::JobStatus& status) {
        counts.by_queue[status.job.spec.partition].add(pbs::state_letter(status, flavour));
        counts.in_all.add(pbs::state_letter(status, flavour));
    }));
    return counts;
}

Result<int> list_queues(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour) {
    std::string server;
    Words wanted;
    for (const auto& operand : arguments.operands) {
        auto destination = pbs::parse_destination(operand);
        if (!destination.server.empty()) server = destination.server;
        if (!destination.queue.empty()) wanted.push_back(std::move(destination.queue));
    }
    const auto home = TRY(home_for(server));
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    auto counts = TRY(count_jobs(home, flavour)).by_queue;
    Complaints complaints("qstat", flavour);
    for (const auto& name : wanted) {
        if (!std::ranges::contains(cluster.partitions, name, &Partition::name))
            complaints.add({Fault::UnknownPartition}, name);
    }
    std::vector<pbs::QueueStatus> queues;
    for (const auto& partition : cluster.partitions) {
        if (passes(wanted, partition.name)) queues.push_back({&partition, counts[partition.name]});
    }
    if (arguments.has("full") && arguments.has("queues")) {
        style.server = cluster.name;
        pbs::RecordWriter writer(pbs::queue_kind, std::move(style));
        for (const auto& queue : queues) print(writer.write(pbs::queue_record(queue)));
        print(writer.finish());
    } else if (!queues.empty()) {
        print(arguments.has("queues") ? pbs::queue_table(queues) : pbs::queue_limits_table(queues, cluster.name));
    }
    return complaints.status();
}

Result<int> list_server(const Arguments& arguments, pbs::RecordStyle style, Dialect flavour) {
    if (arguments.operands.size() > 1) return fail(Fault::Usage, "name one server at a time");
    const auto home = TRY(home_for(arguments.operands.empty() ? "" : arguments.operands[0]));
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    const auto counts = TRY(count_jobs(home, flavour)).in_all;
    if (!arguments.has("full")) {
        print(pbs::server_table(cluster, counts));
        return 0;
    }
    style.server = cluster.name;
    pbs::RecordWriter writer(pbs::server_kind, std::move(style));
    print(writer.write(pbs::server_record(cluster, counts, flavour)));
    print(writer.finish());
    return 0;
}

} // namespace stint::cli::pbs_cli
