#pragma once

#include "dialects/slurm/layout.hpp"

#include <algorithm>
#include <numeric>

namespace stint::slurm {

// Lines laid out as they are added, and sorted at the end. A subject need not outlive `add`, so a long
// queue is never in memory as records.
template <class Subject> class Listing {
public:
    Listing(std::span<const Field<Subject>> fields, Layout layout, std::string_view sort)
        : fields_(fields), layout_(std::move(layout)), sort_(parse_sort(sort, names_of(fields))) {}

    void add(const Subject& subject) {
        layout_.append_line(text_, [&](std::size_t field) { return fields_[field].text(subject); });
        ends_.push_back(text_.size());
        for (const auto& key : sort_) {
            const auto& field = fields_[key.field];
            keys_.push_back(field.order != nullptr ? Key(field.order(subject)) : Key(field.text(subject)));
        }
    }

    [[nodiscard]] std::string header() const {
        std::string line;
        layout_.append_line(line, [&](std::size_t field) { return fields_[field].names.title; });
        return line;
    }

    [[nodiscard]] std::string lines() && {
        std::vector<std::size_t> order(ends_.size());
        std::iota(order.begin(), order.end(), 0); // NOLINT(modernize-use-ranges)
        const auto before = [this](std::size_t left, std::size_t right) { return comes_before(left, right); };
        if (std::ranges::is_sorted(order, before)) return std::move(text_);
        std::ranges::stable_sort(order, before);
        std::string sorted;
        sorted.reserve(text_.size());
        for (const auto line : order) {
            const auto start = line == 0 ? 0 : ends_[line - 1];
            sorted.append(text_, start, ends_[line] - start);
        }
        return sorted;
    }

private:
    using Key = std::variant<std::int64_t, std::string>;

    [[nodiscard]] bool comes_before(std::size_t left, std::size_t right) const {
        for (std::size_t at = 0; at < sort_.size(); ++at) {
            const auto order = keys_[(left * sort_.size()) + at] <=> keys_[(right * sort_.size()) + at];
            if (order != 0) return (order < 0) != sort_[at].descending;
        }
        return false;
    }

    std::span<const Field<Subject>> fields_;
    Layout layout_;
    std::vector<SortKey> sort_;
    std::string text_;
    std::vector<std::size_t> ends_;
    std::vector<Key> keys_;
};

} // namespace stint::slurm
