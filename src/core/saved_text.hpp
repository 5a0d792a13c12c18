// What editors and word processors do to plain text, so that an error can name it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stint {

std::string_view without_byte_order_mark(std::string_view text);
bool looks_like_utf16(std::string_view text);
// Also without a byte order mark. A shell would take a carriage return for part of a word.
std::string with_unix_line_ends(std::string_view text);
// Names the first dash, quote or space that only looks like the ASCII one: "an en dash (U+2013)".
std::optional<std::string_view> name_typographic_character(std::string_view text);

} // namespace stint
