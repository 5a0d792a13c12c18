#include "dialects/lsf/directives.hpp"

#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/common/directive_words.hpp"
#include "dialects/lsf/submission.hpp"
#include "dialects/lsf/wording.hpp"

#include <algorithm>

namespace stint::lsf {
namespace {

constexpr std::string_view prefix = "#BSUB";

// What follows the prefix, if the line is a directive.
std::optional<std::string_view> directive_in(std::string_view line) {
    line = trim(line);
    if (!line.starts_with(prefix)) return std::nullopt;
    line.remove_prefix(prefix.size());
    return line.empty() || std::isalnum(static_cast<unsigned char>(line[0])) == 0 ? std::optional(line) : std::nullopt;
}

// "# BSUB -q short" or "#bsub -q short"
bool looks_like_directive(std::string_view line) {
    line = trim(line);
    return line.starts_with('#') && same_ignoring_case(trim(line.substr(1)).substr(0, 6), "BSUB -");
}

Result<std::vector<GivenOption>> options_in(std::string_view directive, Words* left_out) {
    const auto line = dialects::split_directive(directive, dialects::Comments::BeginAWord);
    if (!line) return refuse(trim(directive), "Unmatched quote");
    auto arguments = TRY(parse_arguments(submission_options(), line->words, Operands::Anywhere, left_out));
    if (!arguments.operands.empty())
        return refuse(arguments.operands[0], "Not an option", "a value with blanks in it needs quotes");
    if (arguments.has("h") || arguments.has("V")) return refuse(trim(directive), "Illegal option");
    return std::move(arguments.options);
}

} // namespace

Result<std::string> check_script(std::string_view script, std::string_view file) {
    if (script.size() > limits::script_bytes)
        return refuse(file, fmt("The script is larger than the limit of {} MiB", limits::script_bytes >> 20U));
    auto text = saved_text(script);
    if (!text) return refuse(file, text.error().what);
    return text;
}

bool has_directives(std::string_view contents) {
    return std::ranges::any_of(split_list(saved_text(contents).value_or(""), "\r\n"),
                               [](const std::string& line) { return directive_in(line).has_value(); });
}

Result<Directives> read_directives(std::string_view script, std::string_view file, Words* left_out) {
    Directives directives;
    const auto lines = split(script, '\n');
    for (std::size_t at = 0; at < lines.size(); ++at) {
        const auto first = directive_in(lines[at]);
        if (!first && !looks_like_directive(lines[at])) continue;
        const auto origin = fmt("{}:{}", file, at + 1);
        if (!first) {
            directives.lookalikes.push_back(fmt("{} ({}: a directive begins with #BSUB)", trim(lines[at]), origin));
            continue;
        }
        std::string directive(*first);
        while (directive.ends_with('\\') && at + 1 < lines.size()) {
            directive.back() = ' ';
            ++at;
            directive += directive_in(lines[at]).value_or(trim(lines[at]));
        }
        auto options = options_in(directive, left_out);
        if (!options) return fail(Fault::Input, fmt("{}: {}", origin, options.error().what), options.error().advice);
        if (directives.options.size() + options->size() > most_directive_options)
            return refuse(origin, fmt("The limit is {} options in a script", most_directive_options));
        for (auto& option : *options) directives.options.push_back({option.name, std::move(option.value), origin});
    }
    return directives;
}

} // namespace stint::lsf
