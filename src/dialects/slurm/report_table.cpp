#include "dialects/slurm/report_table.hpp"

#include "dialects/slurm/layout.hpp"

#include <algorithm>

namespace stint::slurm {

Result<ReportTable> ReportTable::make(const Words& format, std::span<const ReportField> fields,
                                      const dialects::Arguments& arguments) {
    ReportTable table;
    const auto add = [&](const ReportField& field, std::optional<std::string_view> size) {
        const int width = size ? parse_number<std::int16_t>(*size).value_or(0) : field.width;
        table.columns_.push_back({static_cast<std::size_t>(&field - fields.data()), field.name,
                                  static_cast<std::size_t>(std::abs(width)), width < 0});
    };
    for (const auto& entry : format) {
        const auto [name, size] = cut(trim(entry), '%');
        if (same_ignoring_case(name, "all")) {
            for (const auto& field : fields) add(field, size);
            continue;
        }
        auto field =
            std::ranges::find_if(fields, [&](const auto& known) { return same_ignoring_case(name, known.name); });
        if (field == fields.end())
            field = std::ranges::find_if(fields, [&](const auto& known) { return abbreviates(name, known.name); });
        if (field == fields.end()) return fail(Fault::Input, fmt("Invalid field requested: \"{}\"", name));
        add(*field, size);
    }
    for (const auto& option : arguments.options) {
        if (!option.name.starts_with("parsable")) continue;
        table.delimiter_ = arguments.value("delimiter").value_or("|");
        table.ends_with_delimiter_ = option.name == "parsable";
    }
    table.has_header_ = !arguments.has("noheader");
    return table;
}

std::string ReportTable::header() const {
    if (!has_header_) return "";
    std::string titles;
    std::string rules;
    for (const auto& column : columns_) {
        append_cell(titles, column, delimiter_ ? column.title : column.title.substr(0, column.width));
        append_cell(rules, column, std::string(column.width, '-'));
    }
    return delimiter_ ? titles + '\n' : fmt("{}\n{}\n", titles, rules);
}

void ReportTable::append_cell(std::string& out, const Column& column, std::string_view text) const {
    if (delimiter_) {
        out += text;
        if (ends_with_delimiter_ || &column != &columns_.back()) out += *delimiter_;
        return;
    }
    std::string cell(text);
    if (cell.size() > column.width) cell = column.width == 0 ? "" : std::string(clipped(text, column.width - 1)) + '+';
    cell.insert(column.to_the_left ? cell.size() : 0, column.width - cell.size(), ' ');
    out += cell + ' ';
}

} // namespace stint::slurm
