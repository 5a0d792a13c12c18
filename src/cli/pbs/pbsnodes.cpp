#include "cli/pbs/listing.hpp"
#include "dialects/pbs/nodes.hpp"

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view pbsnodes_usage =
    "pbsnodes [OPTIONS] [HOST...]\nLists a cluster's nodes, and the jobs on them.";

constexpr auto pbsnodes_options = std::to_array<Option>({

    {"format", 'F', "json|dsv", "how to write them"},
    {"delimiter", 'D', "TEXT", "for dsv"},
    {"summary", 'S', "", "a table"},
    {"jobs", 'j', "", "with -S: what is free, and the jobs"},
    {"long", 'L', "", "with -S: cut no name"},
    {"list", 'l', "", "only those that are down or offline; in Torque, or in the state that is named"},
    {"xml", 'x', "", "as XML, as in Torque"},
    {"server", 's', "NAME", "the cluster to ask"},
    {"quiet", 'q', "", "print no errors"},
    {"offline", 'o', "", "start no more jobs on them"},
    {"comment", 'C', "TEXT", "with -o: why"},
    {"note", 'N', "TEXT", "the same, as in Torque"},
    {"online", 'r', "", "let jobs start on them again"},
    {"clear", 'c', "", "the same"},
    {"all", 'a', "", "every node is listed unless some are named", Effect::None},
    {"vnodes", 'v', "", "each host is one vnode", Effect::None},
    {"hosts", 'H', "", "each host is one vnode", Effect::None},
});

Result<int> set_offline(const protocol::Home& home, const Arguments& arguments) {
    if (arguments.operands.empty()) return fail(Fault::Usage, "name at least one host");
    const auto reason = arguments.value("comment").value_or(arguments.value("note").value_or("offline"));
    const auto done =
        protocol::ask(home, protocol::DrainNodes{arguments.operands,
                                                 arguments.has("offline") ? std::optional(reason) : std::nullopt});
    if (!done && done.error().fault == Fault::UnknownNode)
        return fail(Fault::Verbatim, fmt("Error marking node {} - Unknown node", done.error().what));
    return done.transform([](const auto&) { return 0; });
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
    const auto home = TRY(home_for(arguments->value("server").value_or("")));
    if (arguments->has("offline") || arguments->has("online") || arguments->has("clear"))
        return set_offline(home, *arguments);
    if (arguments->has("comment") || arguments->has("note")) return fail(Fault::Usage, "-C and -N go with -o");
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    const auto running = TRY(running_jobs(home));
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
        if (!arguments->has("quiet")) print_error(fmt("Node: {},  Error: Unknown node\n", name));
        status = 1;
    }
    std::erase_if(nodes, [&](const pbs::NodeStatus& node) { return !passes(names, name_of(node)); });
    TRY(show(nodes, *arguments, cluster.name, flavour));
    return status;
}

} // namespace stint::cli::pbs_cli
