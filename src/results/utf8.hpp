// Names come from command lines and files, and need not be valid UTF-8.
#pragma once

#include "core/text.hpp"

namespace stint::results {

// Removes one character from the front of `text`, which must not be empty. If none is there, removes one byte.
std::optional<char32_t> take_character(std::string_view& text);

// With `substitute` for each stray byte, and for each character that `is_unwanted`.
std::string scrubbed(std::string_view text, std::string_view substitute, bool (*is_unwanted)(char32_t));

inline constexpr std::string_view replacement_character = "\uFFFD";
inline bool is_control(char32_t character) { return character < 0x20 || (character >= 0x7F && character < 0xA0); }
// Fit for one line of a report or a terminal.
inline std::string printable(std::string_view text) { return scrubbed(text, replacement_character, is_control); }

inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

} // namespace stint::results
