// The formats of squeue and sinfo: `%.10j` for -o, and `name:.10` for -O.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <variant>

namespace stint::slurm {

struct FieldName {
    std::string_view name; // for -O
    char letter = 0;       // for -o and --sort
    std::string_view title;
};

template <class Subject> struct Field {
    FieldName names;
    std::string (*text)(const Subject&) = nullptr;
    std::int64_t (*order)(const Subject&) = nullptr; // where the text would sort wrongly
};

// A field that reads the same for everything here.
template <std::size_t Size> struct Literal {
    constexpr Literal(const char (&text)[Size]) { std::copy_n(text, Size, letters); } // NOLINT: takes a string literal
    char letters[Size]{};                                                             // NOLINT(*-avoid-c-arrays)
};
template <Literal Text> inline constexpr auto always = [](const auto&) { return std::string(Text.letters); };

template <class Subject> std::vector<FieldName> names_of(std::span<const Field<Subject>> fields) {
    std::vector<FieldName> names;
    for (const auto& field : fields) names.push_back(field.names);
    return names;
}

struct Layout {
    struct Column {
        std::size_t field = 0;
        std::size_t width = 0; // zero is as wide as the text
        bool to_the_right = false;
        std::string suffix;
    };
    std::string prefix;
    std::vector<Column> columns;

    // `kind` is "job" or "node", for the error.
    static Result<Layout> from_letters(std::string_view format, std::span<const FieldName> fields,
                                       std::string_view kind);
    static Result<Layout> from_names(std::string_view format, std::span<const FieldName> fields, std::string_view kind);

    template <class TextOf> void append_line(std::string& out, const TextOf& text_of) const {
        out += prefix;
        for (const auto& column : columns) append_cell(out, column, text_of(column.field));
        out += '\n';
    }

private:
    static void append_cell(std::string& out, const Column& column, std::string_view text);
};

struct SortKey {
    std::size_t field = 0;
    bool descending = false;
};
// As in --sort=P,-t. Unknown fields are passed over, as Slurm does.
std::vector<SortKey> parse_sort(std::string_view list, std::span<const FieldName> fields);

// The first `bytes` of the text, but never half a character.
std::string_view clipped(std::string_view text, std::size_t bytes);
// Names in four columns, for --helpformat.
std::string names_in_columns(const Words& names);

} // namespace stint::slurm
