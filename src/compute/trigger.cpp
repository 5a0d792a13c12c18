#include "compute/trigger.hpp"

namespace stint::compute {

std::optional<unsigned> Field::value_of_word(std::string_view word) const {
    auto value = first;
    for (const auto known : split(words, ' ')) {
        if (abbreviates(word, known, 3)) return value;
        ++value;
    }
    return std::nullopt;
}

std::string_view Field::word_of(unsigned value) const { return split(words, ' ').at(value - first); }

std::vector<unsigned> listed(const Values& values) {
    std::vector<unsigned> list;
    for (unsigned value = 0; value < values.size(); ++value) {
        if (values[value]) list.push_back(value);
    }
    return list;
}

std::string ranges_text(const Values& values, const Field& field, bool in_words) {
    const auto text = [&](unsigned value) {
        return in_words ? lowercase(field.word_of(value).substr(0, 3)) : std::to_string(value);
    };
    Words ranges;
    for (auto from = field.first; from <= field.last; ++from) {
        if (!values[from]) continue;
        auto to = from;
        while (to < field.last && values[to + 1]) ++to;
        ranges.push_back(to == from ? text(from) : fmt("{}{}{}", text(from), to == from + 1 ? ',' : '-', text(to)));
        from = to;
    }
    return join(ranges, ",");
}

} // namespace stint::compute
