#include "dialects/slurm/layout.hpp"

#include "results/utf8.hpp"

#include <algorithm>

namespace stint::slurm {
namespace {

constexpr std::size_t named_width = 20;

// Takes `.10` off the front of the text.
Layout::Column take_size(std::string_view& text) {
    Layout::Column column{.to_the_right = text.starts_with('.')};
    if (column.to_the_right || text.starts_with('-')) text.remove_prefix(1);
    const auto numeral = text.substr(0, text.find_first_not_of(digits));
    column.width = parse_number<std::uint16_t>(numeral).value_or(0);
    text.remove_prefix(numeral.size());
    return column;
}

std::optional<std::size_t> find_field(std::span<const FieldName> fields, std::string_view name, char letter) {
    const auto field = std::ranges::find_if(fields, [&](const FieldName& known) {
        return letter != 0 ? known.letter == letter : !name.empty() && same_ignoring_case(known.name, name);
    });
    return field == fields.end() ? std::nullopt : std::optional<std::size_t>(field - fields.begin());
}

Layout all_fields(std::span<const FieldName> fields) {
    Layout layout;
    for (const auto letter : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        if (const auto field = find_field(fields, {}, letter))
            layout.columns.push_back({.field = *field, .suffix = "|"});
    }
    layout.columns.back().suffix.clear();
    return layout;
}

} // namespace

Result<Layout> Layout::from_letters(std::string_view format, std::span<const FieldName> fields, std::string_view kind) {
    if (format == "%all") return all_fields(fields);
    Layout layout;
    const auto pieces = split(format, '%');
    layout.prefix = pieces[0];
    for (auto piece : std::span(pieces).subspan(1)) {
        if (piece.empty()) continue;
        auto column = take_size(piece);
        const auto field = piece.empty() ? std::nullopt : find_field(fields, {}, piece[0]);
        if (!field) return fail(Fault::Input, fmt("Invalid {} format specification: {}", kind, piece.substr(0, 1)));
        column.field = *field;
        column.suffix = piece.substr(1);
        layout.columns.push_back(std::move(column));
    }
    return layout;
}

Result<Layout> Layout::from_names(std::string_view format, std::span<const FieldName> fields, std::string_view kind) {
    if (same_ignoring_case(format, "all")) return all_fields(fields);
    Layout layout;
    for (const auto& entry : split_list(format)) {
        auto [name, size] = cut(entry, ':');
        const auto field = find_field(fields, name, 0);
        if (!field) return fail(Fault::Input, fmt("Invalid {} format specification: {}", kind, name));
        auto column = size ? take_size(*size) : Column{.width = named_width};
        column.field = *field;
        column.suffix = size.value_or("");
        layout.columns.push_back(std::move(column));
    }
    return layout;
}

void Layout::append_cell(std::string& out, const Column& column, std::string_view text) {
    if (column.width != 0) text = clipped(text, column.width);
    const auto padding = column.width - std::min(column.width, text.size());
    if (column.to_the_right) out.append(padding, ' ');
    out += text;
    if (!column.to_the_right) out.append(padding, ' ');
    out += column.suffix;
}

std::vector<SortKey> parse_sort(std::string_view list, std::span<const FieldName> fields) {
    std::vector<SortKey> keys;
    for (const auto& entry : split_list(list)) {
        const auto name = std::string_view(entry).substr(entry[0] == '+' || entry[0] == '-' ? 1 : 0);
        if (const auto field = find_field(fields, name, name.size() == 1 ? name[0] : '\0'))
            keys.push_back({*field, entry[0] == '-'});
    }
    return keys;
}

std::string_view clipped(std::string_view text, std::size_t bytes) {
    while (bytes > 0 && bytes < text.size() && results::continues_character(text[bytes])) --bytes;
    return text.substr(0, bytes);
}

std::string names_in_columns(const Words& names) {
    std::string text;
    for (std::size_t at = 0; at < names.size(); ++at)
        text += fmt("{:<19}{}", names[at], at % 4 == 3 || at + 1 == names.size() ? '\n' : ' ');
    return text;
}

} // namespace stint::slurm
