#include "dialects/common/directive_words.hpp"

#include <utility>

namespace stint::dialects {

std::optional<DirectiveWords> split_directive(std::string_view line, Comments comments) {
    Words words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char letter = line[at];
        const bool may_comment = comments == Comments::Anywhere || (comments == Comments::BeginAWord && !in_word);
        if (quote == 0 && letter == '#' && may_comment) return DirectiveWords{std::move(words), line.substr(at)};
        if (quote == 0 && blanks.contains(letter)) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (letter == '\\' && at + 1 < line.size()) words.back() += line[++at];
        else if (letter == quote) quote = 0;
        else if (quote == 0 && (letter == '"' || letter == '\'')) quote = letter;
        else words.back() += letter;
    }
    return quote == 0 ? std::optional(DirectiveWords{std::move(words), {}}) : std::nullopt;
}

} // namespace stint::dialects
