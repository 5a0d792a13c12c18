#include "results/utf8.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace stint::results {

std::optional<char32_t> take_character(std::string_view& text) {
    const auto first = static_cast<unsigned char>(text.front());
    text.remove_prefix(1);
    if (first < 0x80) return first;
    const auto following = static_cast<std::size_t>(std::countl_one(first)) - 1;
    if (following < 1 || following > 3 || following > text.size()) return std::nullopt;
    const auto rest = text.substr(0, following);
    if (!std::ranges::all_of(rest, continues_character)) return std::nullopt;
    char32_t character = first & (0x3FU >> following);
    for (const char byte : rest) character = character << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
    const bool is_surrogate = character >= 0xD800 && character < 0xE000;
    if (character < least.at(following) || character > 0x10FFFF || is_surrogate) return std::nullopt;
    text.remove_prefix(following);
    return character;
}

std::string scrubbed(std::string_view text, std::string_view substitute, bool (*is_unwanted)(char32_t)) {
    std::string clean;
    while (!text.empty()) {
        const auto before = text;
        const auto character = take_character(text);
        clean += character && !is_unwanted(*character) ? before.substr(0, before.size() - text.size()) : substitute;
    }
    return clean;
}

} // namespace stint::results
