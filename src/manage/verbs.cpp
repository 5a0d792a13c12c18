#include "manage/verbs.hpp"

#include "compute/durations.hpp"
#include "manage/table.hpp"

#include "os/fd.hpp"
#include <algorithm>

namespace stint::manage {

Result<int> run_verb(std::string_view command, const std::vector<Verb>& verbs, Words words) {
    // -M may come first.
    const std::ptrdiff_t lead = words.empty() || !words[0].starts_with('-')                               ? 0
                                : words[0] == "-M" || words[0] == "--cluster" || words[0] == "--clusters" ? 2
                                : words[0].starts_with("-M") || words[0].starts_with("--cluster")         ? 1
                                                                                                          : 0;
    const auto place = words.begin() + std::min(lead, std::ssize(words));
    const auto called = command.starts_with("amlhpc") ? std::string(command) : fmt("stint {}", command);
    if (place != words.end() && (*place == "--help" || *place == "-h" || *place == "help")) {
        say(fmt("Usage: {} VERB [ARGUMENTS]\nEvery verb takes --help.\n\n", called));
        for (const auto& verb : verbs) say(fmt("  {:<10}{}\n", verb.name, cut(verb.summary, '\n').head));
        return 0;
    }
    auto verb = verbs.begin();
    if (place != words.end() && !place->starts_with('-')) {
        verb = std::ranges::find(verbs, *place, &Verb::name);
        if (verb == verbs.end()) return fail(Fault::Usage, fmt("there is no verb '{}'", *place));
        words.erase(place);
    }
    auto options = verb->options;
    options.push_back({"clusters|cluster", 'M', "NAME", "the workspace, as 'stint cluster list' names it"});
    const auto synopsis = fmt("{} {} [OPTIONS] {}", called, verb->name, verb->operands);
    const auto arguments = TRY(dialects::read_or_help(fmt("{}\n{}", trim(synopsis), verb->summary), options, words));
    if (!arguments) return 0;
    if (arguments->operands.size() < verb->fewest_operands || arguments->operands.size() > verb->most_operands)
        return fail(Fault::Usage, fmt("usage: {}", trim(synopsis)));
    TRY(check_format(format_of(*arguments)));
    TRY(duration_option(*arguments, "timeout"));
    return verb->run(*arguments);
}

Result<std::optional<std::uint32_t>> count_option(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    const auto count = parse_number<std::int32_t>(*text).value_or(-1);
    if (count < 0) return fail(Fault::Input, fmt("--{} takes a whole number, not '{}'", name, *text));
    return static_cast<std::uint32_t>(count);
}

Result<std::optional<Seconds>> duration_option(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    if (const auto duration = compute::parse_duration(*text)) return duration;
    return fail(Fault::Input, fmt("--{} takes a time such as 90s, 30m or 2h, not '{}'", name, *text));
}

Result<> refuse_options(const Arguments& arguments, std::string_view names, std::string_view why) {
    for (const auto name : split(names, ' ')) {
        if (arguments.has(name)) return fail(Fault::Input, fmt("--{} {}", name, why));
    }
    return {};
}

bool agrees(std::string_view question) {
    (void)os::write_all(STDERR_FILENO, fmt("{} [y/N] ", question));
    // A letter at a time, so that the rest of a script's input is left for its next command.
    std::string answer;
    for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n' && answer.size() < 100;)
        answer += letter;
    if (isatty(STDIN_FILENO) != 1) remark("");
    return same_ignoring_case(trim(answer), "y") || same_ignoring_case(trim(answer), "yes");
}

} // namespace stint::manage
