#include "cli/console.hpp"
#include "cli/own_commands.hpp"
#include "cli/perun/command_line.hpp"
#include "cli/perun/commands.hpp"
#include "os/files.hpp"
#include "protocol/command_links.hpp"

#include <algorithm>
#include <array>

namespace stint::cli {
namespace {

struct Subcommand {
    std::string_view name;
    Result<int> (*run)(const Words& words);
    std::string_view summary;
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"showconf", showconf, "print the settings"},
    {"sensors", sensors, "list what can be measured here"},
    {"metadata", metadata, "print what is known of this host"},
    {"export", export_results, "write a result file in another format"},
    {"monitor", monitor_command, "measure a command's time and energy"},
});

Result<int> hand_to_report_program(std::string command, const Words& words) {
    const auto program = protocol::report_program();
    if (!os::exists(program)) {
        return fail(Fault::System, fmt("this needs {}, which is not on this machine", program),
                    "on a rented node, choose the format with 'monitor -f'; HDF5 is made when the files come back");
    }
    return become(program, std::move(command), words);
}

} // namespace

Result<int> export_results(const Words& words) { return hand_to_report_program("export", words); }
Result<int> report(const Words& words) { return hand_to_report_program("report", words); }

bool is_perun_option(std::string_view word) {
    return word.starts_with("-c") || word.starts_with("-l") || word.starts_with("--conf") || word.starts_with("--log");
}

Result<int> perun(const Words& words) {
    const auto options = options_with(
        std::array{dialects::Option{"version", 0, "", "of perun, whose commands these are"}}, Flags::Global);
    const auto arguments = dialects::parse_arguments(options, words, dialects::Operands::EndTheOptions);
    if (!arguments) return usage_error(arguments.error().what);
    const auto& operands = arguments->operands;
    if (arguments->has("version")) {
        print(fmt("perun {}\n", monitor::perun_version));
        return 0;
    }
    if (operands.empty() || arguments->has("help")) {
        print("Usage: perun [OPTIONS] SUBCOMMAND [ARGUMENTS]\nMeasures time and energy. This is stint, with perun's "
              "command line. Every subcommand takes --help.\n\n");
        for (const auto& subcommand : subcommands) print(fmt("  {:<12}{}\n", subcommand.name, subcommand.summary));
        print('\n' + dialects::describe_options(options));
        return 0;
    }
    const auto* chosen = std::ranges::find(subcommands, operands[0], &Subcommand::name);
    if (chosen == subcommands.end()) return usage_error(fmt("there is no subcommand '{}'", operands[0]));
    Words passed;
    for (const auto& option : arguments->options) {
        if (chosen->name != "export") passed.push_back(fmt("--{}={}", option.name, option.value.value_or("")));
    }
    passed.insert(passed.end(), operands.begin() + 1, operands.end());
    return chosen->run(passed);
}

} // namespace stint::cli
