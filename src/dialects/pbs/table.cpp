#include "dialects/pbs/table.hpp"

#include "results/utf8.hpp"

#include <algorithm>

namespace stint::pbs {
namespace {

std::size_t characters_in(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, results::continues_character));
}

void add_cell(std::string& row, std::string_view text, Column column) {
    const bool is_plain = std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter < '\x7F'; });
    std::string cell = is_plain ? std::string(text) : results::scrubbed(text, "_", [](char32_t letter) {
        return letter == ' ' || results::is_control(letter);
    });
    if (cell.empty()) cell = "--";
    if (column.fit == Column::Fit::Cut && characters_in(cell) > column.width) {
        std::string_view rest = cell;
        for (std::size_t kept = 1; kept < column.width; ++kept) results::take_character(rest);
        cell.replace(cell.size() - rest.size(), std::string::npos, "*");
    }
    const auto padding = column.width - std::min(column.width, characters_in(cell));
    if (column.fit == Column::Fit::Right) row.append(padding, ' ').append(cell);
    else row.append(cell).append(padding, ' ');
}

} // namespace

std::string table_row(std::span<const Column> columns, std::initializer_list<std::string_view> cells) {
    std::string row;
    for (std::size_t at = 0; const auto cell : cells) {
        if (at != 0) row += ' ';
        add_cell(row, cell, columns[at++]);
    }
    return row;
}

} // namespace stint::pbs
