// CSV as spreadsheets save it: with commas, semicolons or tabs, in UTF-8 or UTF-16, with any line ends.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <functional>

namespace stint::usage {

struct SheetRow {
    std::size_t line = 0;
    Words cells; // trimmed

    [[nodiscard]] std::string_view cell(std::optional<std::size_t> column) const {
        return column && *column < cells.size() ? cells[*column] : std::string_view();
    }
};

// The header, and the rows after it that have anything in them. Empty if no row `is_header`, with any separator.
Result<std::vector<SheetRow>> read_sheet(std::string_view bytes, const std::function<bool(const Words&)>& is_header);

} // namespace stint::usage
