#include "dialects/pbs/directives.hpp"

#include "core/limits.hpp"
#include "core/saved_text.hpp"
#include "dialects/common/directive_words.hpp"
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/wording.hpp"

#include <algorithm>

namespace stint::pbs {
namespace {

constexpr std::size_t most_ignored = 20;

class Lines {
public:
    explicit Lines(std::string_view text) : rest_(text) {}

    [[nodiscard]] bool ended() const { return rest_.empty(); }
    [[nodiscard]] std::size_t number() const { return number_; }
    std::string_view next() {
        const auto [line, rest] = cut(rest_, '\n');
        rest_ = rest.value_or("");
        ++number_;
        return line;
    }

private:
    std::string_view rest_;
    std::size_t number_ = 0;
};

bool is_command(std::string_view line) {
    // A pasted line that only looks blank must not end the header in silence.
    const auto first = line.find_first_not_of("\u00A0\u200B \t\r\v\f");
    return first != std::string_view::npos && line[first] != '#' && !line.starts_with(':');
}

std::string_view shown(std::string_view file) { return file.empty() ? "standard input" : file; }

} // namespace

Result<std::string> check_script(std::string_view script, std::string_view file) {
    if (script.size() > limits::script_bytes) {
        return fail(Fault::Input, fmt("script is larger than the limit of {} MiB", limits::script_bytes >> 20U),
                    "keep data in files of its own");
    }
    auto text = about("script", saved_text(script));
    if (!text) text.error().advice = fmt("{}: to run a program, put -- before it", shown(file));
    return text;
}

std::unexpected<Error> directive_error(const Directive& directive, std::string_view why) {
    const auto note = typographic_note(directive.text.substr(0, directive.text.size() - directive.comment.size()));
    return fail(Fault::Input, fmt("directive error: {}{}", directive.text, note), fmt("{}: {}", directive.origin, why));
}

Result<Header> read_directives(std::string_view script, std::string_view prefix, std::string_view file) {
    Header header;
    bool in_header = true;
    std::size_t bytes = 0;
    for (Lines lines(script); !prefix.empty() && !lines.ended();) {
        const auto line = lines.next();
        const auto content = trim(line);
        // #PBS_O_WORKDIR and the like are comments.
        if (!content.starts_with(prefix) || content.substr(prefix.size()).starts_with('_')) {
            in_header = in_header && !is_command(line);
            continue;
        }
        const auto origin = [&] { return fmt("{}:{}", shown(file), lines.number()); };
        if (!in_header) {
            if (header.ignored.size() == most_ignored) break;
            header.ignored.push_back(fmt("{} ({}: it comes after a command)", content, origin()));
            continue;
        }
        Directive directive{.text = std::string(trim(content.substr(prefix.size()))), .origin = origin()};
        while (directive.text.ends_with('\\') && !lines.ended()) {
            directive.text.pop_back();
            directive.text += lines.next();
        }
        bytes += prefix.size() + directive.text.size();
        if (bytes > most::directive_bytes)
            return fail(Fault::Input,
                        fmt("the directives are longer than the limit of {} MiB", most::directive_bytes >> 20U));
        auto split = dialects::split_directive(directive.text, dialects::Comments::BeginAWord);
        if (!split) return directive_error(directive, "a quote is left open");
        directive.words = std::move(split->words);
        directive.comment = split->comment;
        header.directives.push_back(std::move(directive));
    }
    return header;
}

} // namespace stint::pbs
