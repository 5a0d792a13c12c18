// qmgr only reads: what a cluster is, is set in stint's config and by its service.
#include "cli/pbs/listing.hpp"

#include "core/limits.hpp"
#include "os/fd.hpp"
#include "results/utf8.hpp"

namespace stint::cli::pbs_cli {
namespace {

constexpr std::string_view qmgr_usage =
    "qmgr [OPTIONS] [SERVER]\nReads settings, by commands on standard input or after -c:\n"
    "  list|print server|queue|node|sched [NAMES] [ATTRIBUTES]";

constexpr auto qmgr_options = std::to_array<Option>({
    {"command", 'c', "TEXT", "as in \"print server\""},
    {"abort", 'a', "", "stop at the first command that fails"},
    {"echo", 'e', "", "print each command first"},
    {"check", 'n', "", "only check the commands"},
    {"silent", 'z', "", "print no errors"},
});

// These change by themselves, so no command could set them.
constexpr std::string_view passing_attributes = "total_jobs state_count server_state resources_assigned jobs";

std::string attribute_name(const pbs::Attribute& attribute) {
    return attribute.group.empty() ? attribute.name : fmt("{}.{}", attribute.group, attribute.name);
}

void print_record(std::string_view kind, const pbs::Record& record, const Words& wanted, bool as_commands) {
    const auto subject = kind == "Server" ? "server" : fmt("{} {}", lowercase(kind), record.name);
    if (!as_commands) print(fmt("{} {}\n", kind, record.name));
    else if (kind == "Server") print("#\n# Set server attributes.\n#\n");
    else print(fmt("#\n# Create and define {0}\n#\ncreate {0}\n", subject));
    for (const auto& attribute : record.attributes) {
        const auto name = attribute_name(attribute);
        const auto value = results::printable(attribute.value);
        if (!passes(wanted, name) && !passes(wanted, attribute.group)) continue;
        if (!as_commands) print(fmt("    {} = {}\n", name, value));
        else if (!std::ranges::contains(split(passing_attributes, ' '), cut(name, '.').head))
            print(fmt("set {} {} = {}\n", subject, name,
                      value.find_first_of(" ,") == std::string::npos ? value : fmt("\"{}\"", value)));
    }
    if (!as_commands) print("\n");
}

Result<std::vector<pbs::Record>> records_of(std::string_view kind, const protocol::Home& home, Dialect flavour) {
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    std::vector<pbs::Record> records;
    if (kind == "Node") {
        const auto running = TRY(running_jobs(home));
        for (const auto& status : nodes_of(cluster, running))
            records.push_back(pbs::node_record(status, flavour, true));
    } else if (kind == "Sched") {
        records.push_back({"default"});
        records[0].add("scheduling", "True");
    } else {
        auto counts = TRY(count_jobs(home, flavour));
        if (kind == "Server") return std::vector{pbs::server_record(cluster, counts.in_all, flavour)};
        for (const auto& partition : cluster.partitions)
            records.push_back(pbs::queue_record({&partition, counts.by_queue[partition.name]}));
    }
    return records;
}

Result<> obey(const Words& words, const protocol::Home& home, bool only_checks, Dialect flavour) {
    const bool as_commands = abbreviates(words[0], "print");
    if (!as_commands && !abbreviates(words[0], "list"))
        return fail(Fault::Input, fmt("'{}' is not supported: only list and print are", words[0]),
                    "clusters are set up in stint's config, and with 'stint compute'");
    static constexpr auto kinds = std::to_array<std::string_view>({"Server", "Queue", "Node", "Sched"});
    const auto* const kind = std::ranges::find_if(kinds, [&](auto known) {
        return words.size() > 1 && (abbreviates(words[1], known) || same_ignoring_case(words[1], fmt("{}s", known)));
    });
    if (kind == kinds.end()) return fail(Fault::Input, "Illegal object type", "it is server, queue, node or sched");
    if (only_checks) return {};
    const auto records = TRY(records_of(*kind, home, flavour));
    auto rest = std::span(words).subspan(2);
    // The server needs no name, so the first word may be its attributes.
    const bool has_names =
        !rest.empty() && (*kind != "Server" || rest[0].starts_with('@') || rest[0] == records[0].name);
    Words names;
    for (const auto& name : has_names ? split_list(rest[0]) : Words{}) {
        if (!name.starts_with('@')) names.emplace_back(cut(name, '@').head);
    }
    for (const auto& name : names) {
        if (!std::ranges::contains(records, name, &pbs::Record::name))
            return fail(Fault::Input, fmt("obj={}: Unknown {}", name, lowercase(*kind)));
    }
    const auto wanted = split_list(join(rest.subspan(has_names ? 1 : 0), ","));
    if (*kind == "Server" && as_commands && wanted.empty()) {
        for (const auto& queue : TRY(records_of("Queue", home, flavour))) print_record("Queue", queue, {}, true);
    }
    for (const auto& record : records) {
        if (passes(names, record.name)) print_record(*kind, record, wanted, as_commands);
    }
    return {};
}

} // namespace

Result<int> qmgr(const Words& words, Dialect flavour) {
    const auto arguments = TRY(read_arguments(qmgr_usage, qmgr_options, words, flavour));
    if (!arguments) return 0;
    if (arguments->operands.size() > 1) return fail(Fault::Usage, "name one server at a time");
    const auto home = TRY(home_for(arguments->operands.empty() ? "" : arguments->operands[0]));
    if (!arguments->has("command")) advise("qmgr", "commands are read from standard input; end them with CTRL+D");
    const auto text = arguments->has("command") ? arguments->value("command").value_or("")
                                                : TRY(os::read_all(STDIN_FILENO, limits::script_bytes));
    if (text.size() > limits::script_bytes)
        return fail(Fault::Input, "the commands are longer than the limit of 16 MiB");
    int status = 0;
    for (const auto& line : split_list(text, ";\n")) {
        const auto command = split_list(cut(line, '#').head, blanks);
        if (command.empty()) continue;
        if (command[0] == "quit" || command[0] == "exit") break;
        if (arguments->has("echo")) print(join(command, " ") + '\n');
        const auto done = obey(command, home, arguments->has("check"), flavour);
        if (done) continue;
        if (!arguments->has("silent")) print_error(pbs::error_message("qmgr", done.error(), errors_go_to_terminal()));
        status = 1;
        if (arguments->has("abort")) break;
    }
    return status;
}

} // namespace stint::cli::pbs_cli
