#include "cli/pbs/listing.hpp"
#include "dialects/pbs/nodes.hpp"

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view pbsnodes_usage =
    "pbsnodes [OPTIONS] [HOST...]\nLists a cluster's nodes, and the jobs on them.";

constexpr auto pbsnodes_options = std::to_array<Option>({
    {"all", 'a', "", "every node"},
    {"format", 'F', "json|dsv", "how to write them"},
    {"delimiter", 'D', "TEXT", "for dsv"},
    {"summary", 'S', "", "a table"},
    {"jobs", 'j', "", "with -S: what is free, and the jobs"},
    {"long", 'L', "", "with -S: cut no name"},
    {"list", 'l', "", "only those that are down or offline; in Torque, or in the state that is named"},
    {"xml", 'x', "", "as XML, as in Torque"},
    {"server", 's', "NAME", "the cluster to ask"},
    {"vnodes", 'v'},
    {"hosts", 'H'},
    {"quiet", 'q'},
    {"offline", 'o'},
    {"online", 'r'},
    {"clear", 'c'},
    {"comment", 'C', "TEXT"},
});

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

void list_states(const std::vector<pbs::NodeStatus>& nodes, const std::string& wanted, Dialect flavour) {
    for (const auto& status : nodes) {
        const auto state = pbs::node_state(status, flavour);
        const bool is_out = state == "down" || state == "offline";
        if (wanted.empty() ? is_out : wanted == "all" || wanted == state || (wanted == "up" && !is_out))
            print(fmt("{:<20} {}\n", status.node->name, state));
    }
}

Result<> show(const std::vector<pbs::NodeStatus>& nodes, const Arguments& arguments, const std::string& server,
              Dialect flavour) {
    using enum pbs::RecordStyle::Format;
    auto style = TRY(record_style(arguments, arguments.has("xml") ? Xml : Unwrapped));
    if (arguments.has("summary") && !arguments.has("format")) {
        print(pbs::summary_header(arguments.has("jobs")));
        for (const auto& status : nodes) print(pbs::summary_row(status, arguments.has("jobs"), !arguments.has("long")));
        return {};
    }
    style.server = server;
    pbs::RecordWriter writer(pbs::node_kind, style);
    for (const auto& status : nodes)
        print(writer.write(
            pbs::node_record(status, style.format == Xml ? Dialect::Torque : flavour, style.format != Json)));
    print(writer.finish());
    return {};
}

} // namespace

Result<int> pbsnodes(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments(pbsnodes_usage, pbsnodes_options, words, flavour));
    if (!arguments) return 0;
    for (const auto& option : pbsnodes_options) {
        if (std::string_view("orcC").contains(option.letter) && arguments->has(option.name()))
            return fail(Fault::Input, fmt("-{} is not supported: a node's state is its engine's", option.letter),
                        "hold jobs with qhold, or stop machines with 'stint compute'");
    }
    const auto home = TRY(home_for(arguments->value("server").value_or("")));
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    std::vector<Job> running;
    TRY(visit_jobs(
        home, {},
        [&](Job& job) {
            if (is_active(job.state)) running.push_back(job);
        },
        Dialect::Pbs));
    auto nodes = nodes_of(cluster, running);
    const auto& names = arguments->operands;
    if (arguments->has("list")) {
        list_states(nodes, names.empty() ? "" : names[0], flavour);
        return 0;
    }
    const auto name_of = [](const pbs::NodeStatus& status) { return status.node->name; };
    int status = 0;
    for (const auto& name : names) {
        if (std::ranges::contains(nodes, name, name_of)) continue;
        print_error(fmt("Node: {},  Error: Unknown node\n", name));
        status = 1;
    }
    std::erase_if(nodes, [&](const pbs::NodeStatus& node) { return !passes(names, name_of(node)); });
    TRY(show(nodes, *arguments, cluster.name, flavour));
    return status;
}

} // namespace stint::cli::pbs_cli
