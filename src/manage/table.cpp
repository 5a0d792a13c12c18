#include "manage/table.hpp"

namespace stint::manage {
namespace {

using Rows = std::vector<std::vector<nlohmann::json>>;

std::string plain(const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

std::string csv_cell(const nlohmann::json& value) {
    auto text = plain(value);
    // A spreadsheet would take it for a formula.
    if (value.is_string() && text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
    if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
    std::string quoted;
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return '"' + quoted + '"';
}

std::string as_json(const Words& columns, const Rows& rows) {
    auto list = nlohmann::ordered_json::array();
    for (const auto& row : rows) {
        auto& object = list.emplace_back();
        for (std::size_t at = 0; at < columns.size(); ++at) object[columns[at]] = row[at];
    }
    return list.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string aligned(std::vector<Words> lines) {
    std::vector<std::size_t> widths(lines[0].size());
    for (const auto& line : lines) {
        for (std::size_t at = 0; at < line.size(); ++at) widths[at] = std::max(widths[at], line[at].size());
    }
    std::string text;
    for (auto& line : lines) {
        for (std::size_t at = 0; at < line.size(); ++at) line[at].resize(widths[at], ' ');
        text += fmt("{}\n", trim(join(line, "  ")));
    }
    return text;
}

} // namespace

Result<> check_format(std::string_view format) {
    if (format == "table" || format == "json" || format == "csv") return {};
    return fail(Fault::Usage, "--format takes table, json or csv");
}

Result<std::string> format_table(std::string_view format, const Words& columns, const Rows& rows) {
    TRY(check_format(format));
    if (format == "json") return as_json(columns, rows);
    std::vector<Words> lines{columns};
    for (const auto& row : rows)
        std::ranges::transform(row, std::back_inserter(lines.emplace_back()), format == "csv" ? csv_cell : plain);
    if (format == "table") return aligned(std::move(lines));
    std::string text;
    for (const auto& line : lines) text += join(line, ",") + '\n';
    return text;
}

} // namespace stint::manage
