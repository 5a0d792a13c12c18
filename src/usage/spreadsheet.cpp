#include "usage/spreadsheet.hpp"

#include "core/saved_text.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <array>

namespace stint::usage {
namespace {

// With plain line ends, and plain spaces for those that only look like one.
std::string tidied(std::string_view text) {
    constexpr auto lookalikes = std::to_array<std::array<std::string_view, 2>>(
        {{"\r", "\n"}, {"\u00A0", " "}, {"\u202F", " "}, {"\u200B", ""}, {"\uFEFF", ""}});
    std::string plain;
    while (!text.empty()) {
        const auto* found = std::ranges::find_if(lookalikes, [&](const auto& one) { return text.starts_with(one[0]); });
        plain += found == lookalikes.end() ? text.substr(0, 1) : found->back();
        text.remove_prefix(found == lookalikes.end() ? 1 : found->front().size());
    }
    return plain;
}

Result<std::vector<SheetRow>> split_rows(std::string_view text, char separator) {
    std::vector<SheetRow> rows{{1, {""}}};
    std::size_t line = 1;
    bool in_quotes = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        auto& cell = rows.back().cells.back();
        if (letter == '\n') ++line;
        if (in_quotes && text.substr(at).starts_with("\"\"")) cell += text[++at];
        else if (letter == '"' && (in_quotes || trim(cell).empty())) in_quotes = !in_quotes;
        else if (letter == separator && !in_quotes) rows.back().cells.emplace_back();
        else if (letter == '\n' && !in_quotes) rows.push_back({line, {""}});
        else cell += letter;
    }
    if (in_quotes) return fail(Fault::Input, fmt("a quote in the row on line {} is never closed", rows.back().line));
    for (auto& row : rows) {
        for (auto& cell : row.cells) cell = std::string(trim(cell));
    }
    std::erase_if(rows, [](const SheetRow& row) {
        return std::ranges::all_of(row.cells, &std::string::empty) || row.cells[0].starts_with('#');
    });
    return rows;
}

} // namespace

Result<std::vector<SheetRow>> read_sheet(std::string_view bytes, const std::function<bool(const Words&)>& is_header) {
    if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
        return fail(Fault::Input, "it is a workbook; save it as CSV");
    const auto text = tidied(TRY(saved_text(bytes)));
    Result<std::vector<SheetRow>> found;
    for (const char separator : {',', ';', '\t', '|'}) {
        auto rows = split_rows(text, separator);
        if (!rows) {
            found = std::move(rows);
            continue;
        }
        rows->erase(rows->begin(), std::ranges::find_if(*rows, is_header, &SheetRow::cells));
        if (!rows->empty()) return rows;
    }
    return found;
}

} // namespace stint::usage
