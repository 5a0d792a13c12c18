#include "dialects/lsf/layout.hpp"

#include "dialects/lsf/scanner.hpp"
#include "dialects/lsf/wording.hpp"
#include "results/json.hpp"
#include "results/utf8.hpp"

namespace stint::lsf {
namespace {

Result<Layout::Column> parse_column(std::string_view word, std::span<const FieldName> names) {
    auto [name, size] = cut(word, ':');
    const auto field = std::ranges::find_if(names, [wanted = lowercase(name)](const FieldName& known) {
        return std::ranges::contains(split(known.names, ' '), wanted);
    });
    if (field == names.end()) {
        Words all;
        for (const auto& known : names) all.emplace_back(cut(known.names, ' ').head);
        return refuse(name, "Not a valid field name in the format string", "the fields are " + join(all, " "));
    }
    Layout::Column column{static_cast<std::size_t>(field - names.begin()), uppercase(cut(field->names, ' ').head)};
    if (!size) return column;
    const auto [width, unit] = cut(*size, ':');
    size = width;
    column.unit = unit && !unit->empty() ? uppercase(*unit)[0] : '\0';
    if (unit && (unit->size() != 1 || !std::string_view("KMGTS").contains(column.unit)))
        return refuse(word, "Bad unit in the format string: it is K, M, G, T or S");
    column.to_the_right = size->starts_with('-');
    if (column.to_the_right) size->remove_prefix(1);
    column.width = size->empty() ? field->usual_width : parse_number<std::size_t>(*size).value_or(0);
    if (column.width == 0 || column.width > widest_column)
        return refuse(word, fmt("Bad width in the format string: it is from 1 to {}", widest_column));
    return column;
}

} // namespace

std::string cell(std::string_view text, std::size_t width, bool may_overflow) {
    const bool is_plain = std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
    auto shown = is_plain ? std::string(text) : results::printable(text);
    std::size_t characters = 0;
    for (std::size_t at = 0; at < shown.size(); ++at) {
        if (results::continues_character(shown[at])) continue;
        if (characters == width && width != 0 && !may_overflow) return shown.substr(0, at);
        ++characters;
    }
    return shown.append(width - std::min(width, characters), ' ');
}

std::string in_unit(std::string value, char unit) {
    const auto [number, name] = cut(value, ' ');
    const auto count =
        unit != 0 && name.value_or("").starts_with('M') ? parse_number<std::uint64_t>(number) : std::nullopt;
    if (!count) return value;
    if (unit == 'S') unit = *count < 1024 ? 'M' : 'G'; // scaled to suit
    const auto size =
        static_cast<double>(*count) * 1024 / static_cast<double>(1ULL << (10 * std::string_view("KMGT").find(unit)));
    return fmt("{:.{}f} {}{}", size, unit == 'K' || unit == 'M' ? 0 : 2, unit, name.value_or("M").substr(1));
}

std::string Layout::header() const {
    Words titles;
    for (const auto& column : columns) titles.push_back(column.title);
    return line(titles);
}

std::string Layout::line(const Words& values) const {
    std::string text;
    for (std::size_t at = 0; at < columns.size(); ++at) {
        auto shown = cell(values[at].empty() ? "-" : std::string_view(values[at]), columns[at].width, may_overflow);
        if (columns[at].to_the_right)
            std::ranges::rotate(shown, shown.begin() + static_cast<std::ptrdiff_t>(shown.find_last_not_of(' ') + 1));
        (text += at == 0 ? "" : delimiter.c_str()) += shown;
    }
    return text + '\n';
}

Result<Layout> parse_layout(std::string_view text, std::span<const FieldName> names) {
    Layout layout;
    for (Scanner scanner(text); !scanner.rest().empty();) {
        const auto word = scanner.take_word("=");
        if (scanner.take("=")) {
            const auto delimiter = scanner.take_quoted();
            if (!same_ignoring_case(word, "delimiter") || !delimiter)
                return refuse(text, "Bad format string", R"(a format is such as "jobid stat:6 delimiter='|'")");
            layout.delimiter = *delimiter;
        } else if (same_ignoring_case(word, "all") && layout.columns.size() < most_columns) {
            for (const auto& known : names)
                layout.columns.push_back(TRY(parse_column(cut(known.names, ' ').head, names)));
        } else if (layout.columns.size() < most_columns) {
            layout.columns.push_back(TRY(parse_column(word, names)));
        } else {
            return refuse(text, fmt("Bad format string: the limit is {} fields", most_columns));
        }
    }
    if (layout.columns.empty()) return refuse("-o", "The format string names no field");
    return layout;
}

void write_json(std::string_view command, std::string_view counted, const Layout& layout, std::span<const Words> rows,
                std::span<const Absentee> absentees, const std::function<void(std::string_view)>& write) {
    results::JsonListing listing(
        {{"COMMAND", command}, {counted, rows.size() + absentees.size()}, {"RECORDS", results::Json::array()}},
        "RECORDS", {2, true});
    for (const auto& row : rows) {
        results::Json record;
        for (std::size_t at = 0; at < row.size(); ++at) record[layout.columns[at].title] = row[at];
        write(listing.add(record));
    }
    for (const auto& [id, error] : absentees) write(listing.add({{"JOBID", id}, {"ERROR", error}}));
    write(listing.finish());
}

} // namespace stint::lsf
