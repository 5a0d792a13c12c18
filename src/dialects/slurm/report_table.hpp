// The tables of sacct, sstat and sacctmgr: `--format=JobID,State%20`, ruled or parsable.
#pragma once

#include "dialects/common/options.hpp"

namespace stint::slurm {

struct ReportField {
    std::string_view name;
    int width = 0; // below zero, to the left
};

class ReportTable {
public:
    // Takes --parsable, --parsable2, --delimiter and --noheader from `arguments`. A field may be abbreviated.
    static Result<ReportTable> make(const Words& format, std::span<const ReportField> fields,
                                    const dialects::Arguments& arguments);

    [[nodiscard]] std::string header() const;

    template <class TextOf> [[nodiscard]] std::string line(const TextOf& text_of) const {
        std::string out;
        for (const auto& column : columns_) append_cell(out, column, text_of(column.field));
        return out + '\n';
    }

private:
    struct Column {
        std::size_t field = 0;
        std::string_view title;
        std::size_t width = 0;
        bool to_the_left = false;
    };
    void append_cell(std::string& out, const Column& column, std::string_view text) const;

    std::vector<Column> columns_;
    std::optional<std::string> delimiter_;
    bool ends_with_delimiter_ = false;
    bool has_header_ = true;
};

} // namespace stint::slurm
