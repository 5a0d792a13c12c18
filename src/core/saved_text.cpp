#include "core/saved_text.hpp"

#include <algorithm>
#include <array>

namespace stint {

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\uFEFF";
    while (text.starts_with(mark)) text.remove_prefix(mark.size());
    return text;
}

std::string with_unix_line_ends(std::string_view text) {
    text = without_byte_order_mark(text);
    if (!text.contains('\r')) return std::string(text);
    // An old Mac's file may have had a line feed added at its end.
    const auto body = text.substr(0, text.find_last_not_of("\r\n"));
    const bool is_mac = !body.contains('\n');
    std::string clean;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\r') {
            clean += text[at];
            continue;
        }
        const auto next = std::min(text.size(), text.find_first_not_of('\r', at));
        if (next == text.size() || text[next] != '\n')
            clean.append(next - at, is_mac || next == text.size() ? '\n' : '\r');
        at = next - 1;
    }
    return clean;
}

bool looks_like_utf16(std::string_view text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
    return text.size() >= 4 && ((text[0] == 0 && text[2] == 0) != (text[1] == 0 && text[3] == 0));
}

std::optional<std::string_view> name_typographic_character(std::string_view text) {
    static constexpr std::array<std::array<std::string_view, 2>, 12> characters{{
        {"\u2013", "an en dash (U+2013)"},
        {"\u2014", "an em dash (U+2014)"},
        {"\u2010", "a typographic hyphen (U+2010)"},
        {"\u2011", "a non-breaking hyphen (U+2011)"},
        {"\u2212", "a minus sign (U+2212)"},
        {"\u201C", "a curly quote (U+201C)"},
        {"\u201D", "a curly quote (U+201D)"},
        {"\u2018", "a curly quote (U+2018)"},
        {"\u2019", "a curly quote (U+2019)"},
        {"\u00A0", "a non-breaking space (U+00A0)"},
        {"\u202F", "a narrow non-breaking space (U+202F)"},
        {"\u200B", "a zero-width space (U+200B)"},
    }};
    for (const auto& [character, name] : characters) {
        if (text.contains(character)) return name;
    }
    return std::nullopt;
}

} // namespace stint
