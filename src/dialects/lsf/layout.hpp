// The -o format of bjobs, bqueues and bhosts, and the table or JSON that it gives.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <functional>

namespace stint::lsf {

inline constexpr std::size_t widest_column = 4096;
inline constexpr std::size_t most_columns = 1000;

struct FieldName {
    std::string_view names; // its own, then any aliases after blanks
    std::size_t usual_width = 0;
};

template <class Entry> struct Field {
    FieldName name;
    std::string (*value)(const Entry&); // empty where there is none
};

// A size that is in Mbytes; anything else stays as it is.
std::string in_unit(std::string value, char unit);

struct Layout {
    struct Column {
        std::size_t field = 0;
        std::string title;
        std::size_t width = 0; // zero neither pads nor cuts
        bool to_the_right = false;
        char unit = 0; // of a size: K, M, G or T
    };
    std::vector<Column> columns;
    std::string delimiter = " ";
    bool may_overflow = false;

    [[nodiscard]] std::string header() const;
    [[nodiscard]] std::string line(const Words& values) const;

    template <class Entry> Words values(std::span<const Field<Entry>> fields, const Entry& entry) const {
        Words row;
        row.reserve(columns.size());
        for (const auto& column : columns) row.push_back(in_unit(fields[column.field].value(entry), column.unit));
        return row;
    }
};

// FIELD[:[-][WIDTH][:UNIT]] ... [delimiter='|']
Result<Layout> parse_layout(std::string_view text, std::span<const FieldName> names);

template <class Entry> Result<Layout> parse_layout(std::string_view text, std::span<const Field<Entry>> fields) {
    std::vector<FieldName> names;
    std::ranges::transform(fields, std::back_inserter(names), &Field<Entry>::name);
    return parse_layout(text, names);
}

// Fit for one line, padded to `width` characters, and unless `may_overflow` cut to them.
std::string cell(std::string_view text, std::size_t width, bool may_overflow = false);

struct Absentee {
    std::string id;
    std::string error;
};

// `counted` is the key for the number of records. The text is handed over in pieces.
void write_json(std::string_view command, std::string_view counted, const Layout& layout, std::span<const Words> rows,
                std::span<const Absentee> absentees, const std::function<void(std::string_view)>& write);

} // namespace stint::lsf
