// Rows of fixed columns.
#pragma once

#include "core/text.hpp"

#include <cstdint>

namespace stint::pbs {

struct Column {
    enum class Fit : std::uint8_t {
        Cut,   // to the left; what is too long ends in *
        Whole, // to the left
        Right,
    };
    std::size_t width = 0;
    Fit fit = Fit::Cut;
};

// One space parts the cells. No cell has a blank or a control character, so that a row always splits the same way.
std::string table_row(std::span<const Column> columns, std::initializer_list<std::string_view> cells);

} // namespace stint::pbs
