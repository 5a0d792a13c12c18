#include "dialects/pbs/job_options.hpp"

#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"

#include <algorithm>
#include <array>

namespace stint::pbs {
namespace {

using dialects::Effect;
using dialects::Option;

constexpr auto table = std::to_array<Option>({
    {"name", 'N', "NAME", "the job's name"},
    {"queue", 'q', "QUEUE[@SERVER]", "the partition, and the cluster"},
    {"resources", 'l', "NAME=VALUE,...", "as in select=2:ncpus=8:mem=4gb,walltime=1:00:00 or nodes=2:ppn=8"},
    {"attributes", 'W', "NAME=VALUE,...", "depend, block, umask, sandbox, stagein, stageout, max_run_subjobs"},
    {"range", 'J', "X-Y[:STEP][%MOST]", "an array"},
    {"indices", 't', "LIST[%MOST]", "an array, as Torque writes it"},
    {"output", 'o', "PATH", "the file or folder for standard output"},
    {"error", 'e', "PATH", "the file or folder for standard error"},
    {"join", 'j', "oe|eo|n", "put both streams in the first one's file"},
    {"keep", 'k', "oed|n", "keep a stream in the home directory, unless d is given too"},
    {"remove", 'R', "oe", "remove a stream's file if the job succeeds"},
    {"variables", 'v', "NAME[=VALUE],...", "variables to pass on"},
    {"all-variables", 'V', "", "pass on all variables"},
    {"shell", 'S', "PATH", "the shell for a script that has no #! line"},
    {"directory", 'd', "PATH", "start there, and not in the home directory"},
    {"work-dir", 'w', "PATH", "what PBS_O_WORKDIR is to be"},
    {"arguments", 'F', "WORDS", "the script's arguments"},
    {"begin", 'a', "TIME", "the earliest start, as [[[[CC]YY]MM]DD]hhmm[.SS]"},
    {"hold", 'h', "", "submit it held"},
    {"priority", 'p', "-1024..1023", "higher goes first"},
    {"rerunnable", 'r', "y|n", "whether it runs again after its node fails"},
    {"exclusive", 'n', "", "take whole nodes"},
    {"interactive", 'I', "", "give me a shell in the job"},
    {"execute", 'x', "", "with -I: run the command that follows"},
    {"x11", 'X', "", "with -I: pass on DISPLAY"},
    {"prefix", 'C', "TEXT", "what directives begin with"},
    {"quiet", 'z', "", "do not print the id"},
    {"account", 'A', "NAME", "recorded"},
    {"project", 'P', "NAME", "recorded"},
    {"mail-events", 'm', "abej|n", "send word if it fails, begins or ends; with j, of each subjob"},
    {"mail-users", 'M', "LIST", "whom to mail; you by default"},
    {"checkpoint", 'c', "WHEN", "jobs are not checkpointed", Effect::None},
    {"user", 'u', "NAME", "the user to run as, who must be you"},
    {"rehearse", 0, "", "run it on this machine, shrunk to fit, whatever site it was written for"},
    {"foreground", 'f', "", "qsub never leaves a process behind", Effect::None},
    {"patience", 'b', "SECONDS", "the controller is started if it does not run", Effect::None},
});

constexpr std::string_view alterable = "aAcejklmMNopPrRSuW";

constexpr std::string_view known_attributes = "depend block umask sandbox stagein stageout max_run_subjobs group_list "
                                              "run_count release_nodes_on_stageout tolerate_node_failures x";

// A piece that has no = belongs to the list before it, as in depend=afterok:1,afterany:2.
Result<> take_attributes(JobOptions& options, std::string_view text) {
    const auto assignments = parse_assignments(text);
    if (!assignments || assignments->empty() || !assignments->front().value)
        return illegal_option('W', text, "it takes NAME=VALUE,...");
    std::string* current = nullptr;
    for (const auto& [name, value] : *assignments) {
        if (value) {
            const bool is_known = std::ranges::contains(split(known_attributes, ' '), name);
            if (!is_known && !options.rehearses) return refuse(Refusal::UnknownAttribute, name);
            if (!is_known) options.changes.push_back(fmt("the site's attribute '{}' is left out", name));
            current = is_known ? &options.values[name] : nullptr;
            if (is_known && name != "depend" && !name.starts_with("stage")) current->clear();
        }
        if (current != nullptr) current->append(current->empty() ? "" : ",").append(value.value_or(name));
    }
    return {};
}

enum class Winner : std::uint8_t { First, Last };

Result<> take(JobOptions& options, const dialects::Arguments& arguments, Winner among_resources) {
    for (const auto& given : arguments.options) {
        const auto value = given.value.value_or("");
        if (given.name == "resources") {
            auto list = TRY(parse_resource_list(value, options.flavour));
            if (among_resources == Winner::Last) list.swap(options.resources);
            options.resources.merge(list);
        } else if (given.name == "attributes") {
            TRY(take_attributes(options, value));
        } else if (given.name == "variables") {
            options.variables.push_back(value);
        } else {
            options.values.insert_or_assign(std::string(given.name), value);
        }
    }
    return {};
}

Result<> take_directive(JobOptions& options, const Directive& directive) {
    const auto arguments = dialects::parse_arguments(table, directive.words, dialects::Operands::Anywhere);
    if (!arguments) return directive_error(directive, arguments.error().what);
    const auto leftover = join(arguments->operands, " ");
    const bool is_torque = options.flavour == Dialect::Torque;
    if (!leftover.empty() && (!is_torque || !typographic_note(leftover).empty()))
        return directive_error(directive, fmt("'{}' belongs to no option", leftover));
    if (!leftover.empty())
        options.ignored.push_back(fmt("{} ({}: it belongs to no option)", leftover, directive.origin));
    return take(options, *arguments, Winner::First).transform_error([&](Error error) {
        error.advice = fmt("{}: {}", directive.origin, error.advice.empty() ? directive.text : error.advice);
        return error;
    });
}

} // namespace

std::span<const Option> qsub_options() { return table; }

std::vector<Option> qalter_options() {
    std::vector<Option> options{{"holds", 'h', "uos|n", "the holds that it is to have"}};
    std::ranges::copy_if(table, std::back_inserter(options),
                         [](const Option& option) { return alterable.contains(option.letter); });
    return options;
}

Result<JobOptions> read_command_line(const dialects::Arguments& arguments, Dialect flavour, bool rehearses) {
    JobOptions options{.flavour = flavour, .rehearses = rehearses};
    TRY(take(options, arguments, Winner::Last));
    return options;
}

Result<> add_directives(JobOptions& options, const Header& header) {
    JobOptions written{.flavour = options.flavour, .ignored = header.ignored, .rehearses = options.rehearses};
    for (const auto& directive : header.directives) TRY(take_directive(written, directive));
    if (options.has("range") || options.has("indices")) {
        written.values.erase("range");
        written.values.erase("indices");
    }
    options.values.merge(written.values);
    options.resources.merge(written.resources);
    options.variables.insert(options.variables.begin(), written.variables.begin(), written.variables.end());
    options.ignored = std::move(written.ignored);
    std::ranges::move(written.changes, std::back_inserter(options.changes));
    options.rehearses = options.rehearses || options.has("rehearse");
    return {};
}

} // namespace stint::pbs
