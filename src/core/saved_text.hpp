// What editors and word processors do to plain text.
#pragma once

#include "core/error.hpp"
#include <optional>
#include <string>
#include <string_view>

namespace stint {

// The one way to read a user's text. It is UTF-8, or UTF-16 with its byte order mark, and comes back as UTF-8 with no
// mark and with Unix line ends. A NUL character is refused.
Result<std::string> saved_text(std::string_view bytes);

// Names the first dash, quote or space that only looks like the ASCII one: "an en dash (U+2013)".
std::optional<std::string_view> name_typographic_character(std::string_view text);

} // namespace stint
