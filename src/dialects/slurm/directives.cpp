#include "dialects/slurm/directives.hpp"

#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/common/directive_words.hpp"
#include "dialects/slurm/wording.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

constexpr std::string_view prefix = "#SBATCH";

std::string place(std::string_view file, std::string_view script, std::size_t offset) {
    return fmt("{}:{}", file, std::ranges::count(script.substr(0, offset), '\n') + 1);
}

} // namespace

Result<std::string> check_script(std::string_view saved, std::string_view file) {
    if (saved.size() > limits::script_bytes) {
        return fail(Fault::Input, fmt("Batch script is larger than the limit of {} MiB", limits::script_bytes >> 20U),
                    "keep data in files of its own");
    }
    auto text = about("Batch script", saved_text(saved));
    if (!text && saved.starts_with("#!")) {
        return fail(Fault::Input, "The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.",
                    place(file, saved, saved.find('\0')));
    }
    auto script = TRY(std::move(text));
    if (script.empty()) return fail(Fault::Input, "Batch script is empty!");
    if (trim(script).empty()) return fail(Fault::Input, "Batch script contains only whitespace!");
    if (!script.starts_with("#!")) {
        return fail(
            Fault::Input,
            "This does not look like a batch script.  The first\nline must start with #! followed by the path to an "
            "interpreter.\nFor instance: #!/bin/sh",
            fmt("{}:1: the #! must come before anything else", file));
    }
    return script;
}

std::optional<Words> split_directive(std::string_view line) {
    auto split = dialects::split_directive(line, dialects::Comments::Anywhere);
    return split ? std::optional(std::move(split->words)) : std::nullopt;
}

Result<Directives> read_directives(std::string_view script, std::string_view file) {
    Directives directives;
    bool in_header = true;
    for (std::size_t number = 0; const auto line : split(script, '\n')) {
        ++number;
        const auto content = trim(line);
        if (!content.starts_with(prefix)) {
            // A pasted line that only looks blank must not end the header in silence.
            const bool invisible = content.find_first_not_of("\u00A0\u200B \t") == std::string_view::npos;
            in_header = in_header && (invisible || content.starts_with('#'));
            continue;
        }
        const auto origin = fmt("{}:{}", file, number);
        if (!in_header || !line.starts_with(prefix)) {
            directives.ignored.push_back(
                fmt("{} ({}: {})", content, origin, in_header ? "it is indented" : "it comes after a command"));
            continue;
        }
        const auto rest = line.substr(prefix.size());
        const auto words = split_directive(rest);
        if (!words) {
            return fail(Fault::Input, fatal(fmt("{}: line {}: Unmatched `{}` in [{}]", file, number,
                                                rest[rest.find_last_of("\"'")], rest)));
        }
        directives.words.insert(directives.words.end(), words->begin(), words->end());
        directives.origins.resize(directives.words.size(), origin);
    }
    return directives;
}

} // namespace stint::slurm
