#include "manage/table.hpp"

#include "core/money_text.hpp"
#include "manage/commands.hpp"
#include "results/numbers.hpp"
#include "results/utf8.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using Rows = std::vector<std::vector<nlohmann::json>>;

std::string plain(const nlohmann::json& value) {
    if (value.is_number_float()) { // the library's own digits are not always the fewest
        std::array<char, results::longest_number> digits{};
        return {digits.data(), results::write_repr(digits.data(), value.get<double>())};
    }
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

std::size_t width_of(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, results::continues_character));
}

std::string aligned(std::vector<Words> lines, const Words& amounts) {
    const auto columns = lines[0];
    std::vector<std::size_t> widths(columns.size());
    for (auto& line : lines) {
        std::ranges::transform(line, line.begin(), results::printable);
        for (std::size_t at = 0; at < line.size(); ++at) widths[at] = std::max(widths[at], width_of(line[at]));
    }
    std::string text;
    for (auto& line : lines) {
        for (std::size_t at = 0; at < line.size(); ++at) {
            const bool is_amount = std::ranges::contains(amounts, columns[at]);
            line[at].insert(is_amount ? 0 : line[at].size(), widths[at] - width_of(line[at]), ' ');
        }
        const auto joined = join(line, "  ");
        text += joined.substr(0, joined.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

} // namespace

Result<> check_format(std::string_view format) {
    if (format == "table" || format == "json" || format == "csv") return {};
    return fail(Fault::Usage, "--format takes table, json or csv");
}

Result<std::string> format_table(std::string_view format, const Words& columns, const Rows& rows,
                                 const Words& amounts) {
    TRY(check_format(format));
    if (format == "json") return as_json(columns, rows);
    std::vector<Words> lines{columns};
    for (const auto& row : rows)
        std::ranges::transform(row, std::back_inserter(lines.emplace_back()), format == "csv" ? csv_cell : plain);
    if (format == "table") return aligned(std::move(lines), amounts);
    std::string text;
    for (const auto& line : lines) text += join(line, ",") + '\n';
    return text;
}

nlohmann::json money_cell(std::optional<Money> money, std::string_view format) {
    if (format == "table") return money ? money->text() : "?";
    return money ? nlohmann::json(in_dollars(*money)) : nlohmann::json();
}

void say_json(const nlohmann::json& value) {
    say(value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

} // namespace stint::manage
