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
    {"all", 'a'},
    {"dead", 'd'},
    {"exact", 'e'},
    {"federation"},
    {"future", 'F'},
    {"hide"},
    {"local"},
    {"noconvert"},
    {"reservation", 'T'},
    {"responding", 'r'},
    {"json", 0, "[PARSER]"},
    {"yaml", 0, "[PARSER]"},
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

bool is_in_states(const Node& node, const Words& states) {
    const auto state = slurm::node_state(node);
    return states.empty() || std::ranges::any_of(states, [&](const auto& name) {
               return abbreviates(name, state, 3) || same_ignoring_case(name, "all") ||
                      (state == "mixed" && abbreviates(name, "allocated", 5));
           });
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
    const auto partitions = list_or_variable(*arguments, "partition", "SINFO_PARTITION");
    const auto nodes = TRY(expand_hosts(arguments->value("nodes").value_or("")));
    const bool only_down = arguments->has("dead") || arguments->has("list-reasons");
    return iterate(*arguments, [&]() -> Result<> {
        const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
        const auto layout = TRY(sinfo_layout(*arguments, cluster));
        slurm::Listing listing(slurm::node_fields(), layout, arguments->value("sort").value_or(""));
        std::vector<slurm::NodeEntry> lines;
        std::map<std::string, std::size_t> line_with; // by what it shows
        for (const auto& partition : cluster.partitions) {
            static const Node none{.power = Node::Power::Absent};
            const bool lists_partitions =
                !only_down && nodes.empty() && !arguments->has("Node") && !arguments->has("states");
            if (partition.nodes.empty() && lists_partitions && passes(partitions, partition.name))
                lines.push_back({&cluster, &partition, &none});
            for (const auto& node : partition.nodes) {
                if ((only_down && node.power != Node::Power::Down) || !passes(partitions, partition.name) ||
                    !passes(nodes, node.name) || !is_in_states(node, arguments->list("states")))
                    continue;
                const slurm::NodeEntry entry{&cluster, &partition, &node};
                const auto [line, is_new] =
                    line_with.emplace(arguments->has("Node") ? node.name : traits(layout, entry), lines.size());
                if (is_new) lines.push_back(entry);
                lines[line->second].nodes.push_back(&node);
            }
        }
        for (const auto& line : lines) listing.add(line);
        if (!arguments->has("noheader")) print(listing.header());
        print(std::move(listing).lines());
        return {};
    });
}

} // namespace stint::cli
