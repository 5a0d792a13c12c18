#include "core/saved_text.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace stint {

namespace {

Result<std::string> from_utf16(std::string_view bytes) {
    const std::size_t high = bytes.starts_with('\xFE') ? 0 : 1;
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
    std::u16string units;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2)
        units += static_cast<char16_t>((byte(at + high) * 256) + byte(at + 1 - high));
    try {
        return std::filesystem::path(units).string();
    } catch (const std::filesystem::filesystem_error&) {
        return fail(Fault::Input, "it begins as UTF-16 does, but is not; save it as UTF-8");
    }
}

// A shell would take a carriage return for part of a word.
std::string with_unix_line_ends(std::string_view text) {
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

} // namespace

Result<std::string> saved_text(std::string_view bytes) {
    const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
    const auto converted = is_utf16 ? TRY(from_utf16(bytes)) : std::string();
    auto text = is_utf16 ? std::string_view(converted) : bytes;
    for (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark);) text.remove_prefix(mark.size());
    if (const auto at = text.find('\0'); at != std::string_view::npos) {
        return fail(Fault::Input, fmt("line {} has a NUL character, so it is not text, or is UTF-16 with no byte order "
                                      "mark; save it as UTF-8",
                                      std::ranges::count(text.substr(0, at), '\n') + 1));
    }
    return with_unix_line_ends(text);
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
