// lshosts and lsload, which say what each host has and how much of it is free.
#include "cli/lsf/shared.hpp"

#include <algorithm>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto host_listing_options = std::to_array<lsf::Option>({
    {"w", "", "cut nothing short"},
    {"o", "FORMAT", "the fields to show"},
    {"json", "", "print JSON"},
    {"noheader", "", "leave the header out"},
    {"clusters", "NAME", "the cluster to list"},
    {"l", "", "there is no more to say than the table does", Effect::None},
    {"R", "REQUIREMENT", "name the hosts, or filter the lines", Effect::Refused},
    {"s", "", "there are no shared resources", Effect::Refused},
});

struct Host {
    const Node* node;
    const Partition* partition;

    // The load is known only of this machine.
    [[nodiscard]] bool is_measured() const { return node->memory_free != Mebibytes{}; }
};

std::string host_memory(Mebibytes size) {
    if (size == Mebibytes{}) return "";
    if (size.count < 1024) return fmt("{}M", size.count);
    // Rounded down, so that a job which asks for it all still fits.
    const auto tenths = size.count * 10 / 1024;
    return tenths % 10 == 0 ? fmt("{}G", tenths / 10) : fmt("{}.{}G", tenths / 10, tenths % 10);
}

std::string unknown_of(const Host& /*host*/) { return ""; }
std::string host_name_of(const Host& host) { return host.node->name; }

// clang-format off
constexpr auto host_size_fields = std::to_array<lsf::Field<Host>>({
    {{"host_name hname", 11}, host_name_of},
    {{"type", 7}, [](const Host& host) { return uppercase(host.node->architecture.empty() ? "x86_64" : host.node->architecture); }},
    {{"model", 8}, [](const Host& host) { return host.partition->machine.name.empty() ? "DEFAULT" : host.partition->machine.name; }},
    {{"cpuf", 5}, [](const Host&) { return std::string("1.0"); }},
    {{"ncpus", 5}, [](const Host& host) { return std::to_string(host.node->cpus); }},
    {{"maxmem", 6}, [](const Host& host) { return host_memory(host.node->memory); }},
    {{"maxswp", 6}, unknown_of},
    {{"server", 6}, [](const Host&) { return std::string("Yes"); }},
    {{"resources res", 20}, [](const Host& host) { return fmt("({})", join(host.node->features, " ")); }},
    {{"maxtmp", 6}, unknown_of},
    {{"nprocs", 6}, [](const Host&) { return std::string("1"); }},
    {{"ncores", 6}, [](const Host& host) { return std::to_string(host.node->cpus); }},
    {{"nthreads", 8}, [](const Host&) { return std::string("1"); }},
    {{"run_windows runwin", 11}, unknown_of},
    {{"ngpus", 5}, [](const Host& host) { return std::to_string(host.node->gpus); }},
});

constexpr auto host_load_fields = std::to_array<lsf::Field<Host>>({
    {{"host_name hname", 15}, host_name_of},
    {{"status stat", 6}, [](const Host& host) { return std::string(host.node->power == Node::Power::Down ? "unavail" : "ok"); }},
    {{"r15s", 5}, unknown_of},
    {{"r1m", 5}, unknown_of},
    {{"r15m", 5}, [](const Host& host) { return host.is_measured() ? fmt("{:.1f}", host.node->load_percent / 100.0) : ""; }},
    {{"ut", 4}, [](const Host& host) { return fmt("{}%", 100 * host.node->cpus_in_use / std::max(1U, host.node->cpus)); }},
    {{"pg", 5}, unknown_of}, {{"ls", 3}, unknown_of}, {{"it", 5}, unknown_of}, {{"tmp", 5}, unknown_of}, {{"swp", 5}, unknown_of},
    {{"mem", 5}, [](const Host& host) { return host_memory({host.node->memory.count - std::min(host.node->memory, host.node->memory_in_use).count}); }},
    {{"io", 5}, unknown_of},
});
// clang-format on

struct HostTable {
    std::string_view command;
    std::string_view summary;
    std::span<const lsf::Field<Host>> fields;
    std::string_view usual_format;
};

// As LSF titles its usual tables.
void use_small_titles(lsf::Layout& layout) {
    for (auto& column : layout.columns) {
        if (column.title != "HOST_NAME" && column.title != "RESOURCES") column.title = lowercase(column.title);
    }
}

Result<int> list_hosts(const HostTable& table, const Words& words) {
    const auto arguments = TRY(
        read_arguments(fmt("{} [OPTIONS] [HOST...]\n{}", table.command, table.summary), host_listing_options, words));
    if (!arguments) return 0;
    auto layout = TRY(lsf::parse_layout(arguments->value("o").value_or(std::string(table.usual_format)), table.fields));
    if (!arguments->has("o")) use_small_titles(layout);
    const auto cluster = TRY(protocol::ask(TRY(home_for(*arguments)), protocol::Describe{}));
    std::vector<Words> rows;
    std::set<std::string> missing(arguments->operands.begin(), arguments->operands.end());
    for (const auto& partition : cluster.partitions) {
        for (const auto& node : partition.nodes) {
            if (passes(arguments->operands, node.name))
                rows.push_back(layout.values(table.fields, {&node, &partition}));
            missing.erase(node.name);
        }
    }
    if (!missing.empty()) return lsf::refuse(*missing.begin(), lsf::reason_of({Fault::UnknownNode}));
    layout.may_overflow = arguments->has("w");
    print_records(table.command, "HOSTS", layout, rows, *arguments);
    return 0;
}

} // namespace

Result<int> lshosts(const Words& words) {
    return list_hosts({"lshosts", "Lists what each host has.", host_size_fields,
                       "hname: type:- model:- cpuf:- ncpus:- maxmem:- maxswp:- server:- res"},
                      words);
}

Result<int> lsload(const Words& words) {
    return list_hosts({"lsload", "Lists how busy each host is: ut and mem count what jobs have been given.",
                       host_load_fields, "hname: stat:-7 r15s:- r1m:- r15m:- ut:- pg:- ls:- it:- tmp:- swp:- mem:-6"},
                      words);
}

} // namespace stint::cli
