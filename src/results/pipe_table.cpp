#include "results/pipe_table.hpp"

#include "results/utf8.hpp"

#include <algorithm>

namespace stint::results {
namespace {

std::string cell_text(std::string_view text) {
    std::string cell;
    for (const char byte : printable(text)) {
        if (byte == '|') cell += '\\';
        cell += byte;
    }
    return cell;
}

std::size_t width_of(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

} // namespace

std::string pipe_table(const Words& header, const std::vector<Words>& rows) {
    std::vector<std::size_t> widths;
    std::string rule = "|";
    for (std::size_t column = 0; column < header.size(); ++column) {
        auto width = width_of(cell_text(header[column])) + 2;
        for (const auto& row : rows) width = std::max(width, width_of(cell_text(row[column])));
        widths.push_back(width);
        rule += std::string(width + 1, '-') + ":|";
    }
    const auto line = [&](const Words& row) {
        std::string text = "|";
        for (std::size_t column = 0; column < widths.size(); ++column) {
            const auto cell = cell_text(row[column]);
            text += std::string(widths[column] - width_of(cell) + 1, ' ') + cell + " |";
        }
        return text + '\n';
    };
    auto table = line(header) + rule + '\n';
    for (const auto& row : rows) table += line(row);
    return table;
}

} // namespace stint::results
