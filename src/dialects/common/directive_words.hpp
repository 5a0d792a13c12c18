#pragma once

#include "core/text.hpp"

#include <cstdint>

namespace stint::dialects {

// Where a # outside quotes starts a comment.
enum class Comments : std::uint8_t { Anywhere, BeginAWord, Nowhere };

struct DirectiveWords {
    Words words;
    std::string_view comment; // with its #
};

// Quotes group, and a backslash escapes. Absent if a quote is left open.
std::optional<DirectiveWords> split_directive(std::string_view line, Comments comments);

} // namespace stint::dialects
