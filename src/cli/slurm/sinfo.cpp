#include "cli/slurm/json_output.hpp"
#include "cli/slurm/shared.hpp"
#include "core/host_list.hpp"
#include "dialects/slurm/listing.hpp"
#include "dialects/slurm/node_fields.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view sinfo_usage = "sinfo [OPTIONS]\nLists partitions and nodes.";
constexpr auto sinfo_options = std::to_array<Option>({
    {"format", 'o', "FORMAT", "fields by letter, as in '%P %c %m %G'"},
    {"Format", 'O', "FIELDS", "fields by name, as in Partition,CPUs:6"},
    {"helpFormat|helpformat", 0, "", "list the names for -O"},
    {"iterate", 'i', "SECONDS", "list again and again"},
    {"list-reasons", 'R', "", "why nodes are down"},
    {"long", 'l', "", "show more"},
    {"Node", 'N', "", "one line for each node"},
    {"nodes", 'n', "NODES", "only these nodes"},
    {"noheader", 'h', "", "leave out the titles"},
    {"partition", 'p', "NAMES", "only these partitions"},
    {"sort", 'S', "KEYS", "sort by these letters"},
    {"states", 't', "STATES", "only nodes in these states"},
    {"summarize", 's', "", "count nodes by state"},
    {"dead", 'd', "", "only nodes that are down"},
    {"responding", 'r', "", "only the others"},
    {"reservation", 'T', "", "list the reservations, of which there are none"},
    json_option,
    {"all", 'a', "", nothing_hidden, Effect::None},
    {"hide", 0, "", nothing_hidden, Effect::None},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"exact", 'e', "", "nodes share a line only if they agree in all that it shows", Effect::None},
    {"future", 'F', "", "nodes that are not rented yet are always listed", Effect::None},
    {"noconvert", 0, "", "sizes are always in MiB", Effect::None},
    yaml_option,
});

// The standard layouts are as wide as the longest names.
std::string sinfo_default_format(const Arguments& arguments, const Cluster& cluster) {
    std::size_t partitions = std::string_view("PARTITION").size();
    std::size_t nodes = std::string_view("NODELIST").size();
    for (const auto& partition : cluster.partitions) {
        partitions = std::max(partitions, partition.name.size() + 1);
        for (const auto& node : partition.nodes) nodes = std::max(nodes, node.name.size());
    }
    ++nodes;
    if (arguments.has("list-reasons")) return "%20E %9u %19H %N";
    if (arguments.has("summarize")) return fmt("%{}P %.5a %.10l %.16F %N", partitions);
    if (arguments.has("Node")) {
        return fmt("%{}N %.6D %.{}P {}", nodes, partitions,
                   arguments.has("long") ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
    }
    return fmt("%{}P %.5a %.10l {} %N", partitions,
               arguments.has("long") ? "%.10s %.4r %.8h %.10g %.6D %.11T %.11i" : "%.6D %.6t");
}

Result<slurm::Layout> sinfo_layout(const Arguments& arguments, const Cluster& cluster) {
    const auto fields = slurm::names_of(slurm::node_fields());
    // JSON has all that there is to say of a node.
    if (arguments.has("json"))
        return slurm::Layout::from_names("Partition,StateComplete,CPUs,Memory,AllocMem,Gres,GresUsed,Features,Reason",
                                         fields, "node");
    if (const auto names = arguments.value("Format")) return slurm::Layout::from_names(*names, fields, "node");
    const auto letters = arguments.value("format").or_else([] { return os::variable("SINFO_FORMAT"); });
    return slurm::Layout::from_letters(letters.value_or(sinfo_default_format(arguments, cluster)), fields, "node");
}

// Nodes that have the same share a line.
std::string traits(const slurm::Layout& layout, const slurm::NodeEntry& entry) {
    std::string text;
    for (const auto& column : layout.columns) {
        if (const auto& field = slurm::node_fields()[column.field]; !slurm::is_summary(field.names))
            text += field.text(entry) + '\n';
    }
    return text;
}

Result<bool> is_listed(const Node& node, const Arguments& arguments) {
    const bool is_down = node.power == Node::Power::Down;
    bool is_in_one = !arguments.has("states");
    for (const auto& name : arguments.list("states")) {
        bool is_in_all = true;
        for (const auto& part : split_list(name, "&")) {
            const auto is = slurm::is_in_state(node, part);
            if (!is) return fail(Fault::Input, "Invalid node state specified: " + part);
            is_in_all = is_in_all && *is;
        }
        is_in_one = is_in_one || is_in_all;
    }
    return is_in_one && !arguments.has(is_down ? "responding" : "dead") &&
           (is_down || node.drain || !arguments.has("list-reasons"));
}

Result<std::vector<slurm::NodeEntry>> node_lines(const Cluster& cluster, const slurm::Layout& layout,
                                                 const Arguments& arguments) {
    const auto partitions = list_or_variable(arguments, "partition", "SINFO_PARTITION");
    const auto nodes = TRY(expand_hosts(arguments.value("nodes").value_or("")));
    const bool lists_partitions = nodes.empty() && std::ranges::none_of(split("dead list-reasons Node states", ' '),
                                                                        [&](auto name) { return arguments.has(name); });
    std::vector<slurm::NodeEntry> lines;
    std::map<std::string, std::size_t> line_with; // by what it shows
    for (const auto& partition : cluster.partitions) {
        static const Node none{.power = Node::Power::Absent};
        if (!passes(partitions, partition.name)) continue;
        if (partition.nodes.empty() && lists_partitions) lines.push_back({&cluster, &partition, &none});
        for (const auto& node : partition.nodes) {
            if (!TRY(is_listed(node, arguments)) || !passes(nodes, node.name)) continue;
            const slurm::NodeEntry entry{&cluster, &partition, &node};
            const auto [line, is_new] =
                line_with.emplace(arguments.has("Node") ? node.name : traits(layout, entry), lines.size());
            if (is_new) lines.push_back(entry);
            lines[line->second].nodes.push_back(&node);
        }
    }
    return lines;
}

} // namespace

Result<int> sinfo(const Words& words) {
    const auto arguments = TRY(read_arguments(sinfo_usage, sinfo_options, words));
    if (!arguments) return 0;
    if (arguments->has("helpFormat") || arguments->has("reservation")) {
        Words names;
        for (const auto& field : slurm::node_fields()) names.emplace_back(field.names.name);
        print(arguments->has("reservation") ? "No reservations in the system\n" : slurm::names_in_columns(names));
        return 0;
    }
    const auto home = TRY(home_for(*arguments));
    if (TRY(answered_about_parsers(*arguments))) return 0;
    return iterate(*arguments, [&]() -> Result<> {
        const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
        const auto layout = TRY(sinfo_layout(*arguments, cluster));
        const auto lines = TRY(node_lines(cluster, layout, *arguments));
        if (arguments->has("json")) {
            auto output = TRY(JsonOutput::begin(home, "sinfo", *arguments));
            for (const auto& line : lines) output.add(slurm::node_group_json(line));
            output.finish();
            return {};
        }
        slurm::Listing listing(slurm::node_fields(), layout, arguments->value("sort").value_or(""));
        for (const auto& line : lines) listing.add(line);
        if (!arguments->has("noheader")) print(listing.header());
        print(std::move(listing).lines());
        return {};
    });
}

} // namespace stint::cli
