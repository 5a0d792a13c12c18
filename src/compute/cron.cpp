#include "compute/cron.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

struct Column {
    const Field* field;
    Values Trigger::* values;
};
constexpr auto columns = std::to_array<Column>({{&minute_field, &Trigger::minutes},
                                                {&hour_field, &Trigger::hours},
                                                {&month_day_field, &Trigger::month_days},
                                                {&month_field, &Trigger::months},
                                                {&week_day_field, &Trigger::week_days}});

constexpr std::array<std::array<std::string_view, 2>, 7> nicknames{{{"@hourly", "0 * * * *"},
                                                                    {"@daily", "0 0 * * *"},
                                                                    {"@midnight", "0 0 * * *"},
                                                                    {"@weekly", "0 0 * * 0"},
                                                                    {"@monthly", "0 0 1 * *"},
                                                                    {"@yearly", "0 0 1 1 *"},
                                                                    {"@annually", "0 0 1 1 *"}}};

constexpr unsigned week = 7;

// One piece of a list: *, 5, 1-5, mon-fri, */15, 5/15 or 0-30/10.
Result<Values> parse_piece(std::string_view piece, const Field& field) {
    const bool is_week = &field == &week_day_field;
    const auto wrong = [&](std::string_view why) {
        return fail(Fault::Input, fmt("the {} '{}' {}", field.name, piece, why));
    };
    const auto value_of = [&](std::string_view word) -> Result<unsigned> {
        const auto value = parse_number<unsigned>(word).or_else([&] { return field.value_of_word(word); });
        const auto last = is_week ? week : field.last;
        if (value && *value >= field.first && *value <= last) return *value;
        return wrong(
            fmt("is not a number from {} to {}{}", field.first, last, field.words.empty() ? "" : ", or a name"));
    };
    const auto [range, step_text] = cut(piece, '/');
    const auto step = parse_number<unsigned>(step_text.value_or("1")).value_or(0);
    if (step == 0 || step > field.last - field.first + 1)
        return wrong(fmt("needs a step from 1 to {}", field.last - field.first + 1));
    auto [from, to] = std::pair(field.first, field.last);
    if (range != "*" && range != "?") {
        const auto [head, tail] = cut(range, '-');
        from = TRY(value_of(head));
        to = tail ? TRY(value_of(*tail)) : step_text ? std::max(from, field.last) : from;
    }
    if (to < from && !is_week) return wrong("runs backwards");
    if (to < from) to += week; // fri-mon
    Values values;
    for (auto value = from; value <= to; value += step) values.set(is_week ? value % week : value);
    return values;
}

} // namespace

Result<Trigger> parse_cron(std::string_view text) {
    for (const auto& [nickname, meaning] : nicknames) {
        if (same_ignoring_case(trim(text), nickname)) text = meaning;
    }
    const auto words = split_list(text, blanks);
    if (words.size() != columns.size()) {
        return fail(Fault::Input, fmt("a cron expression has five fields (minute, hour, day of month, month and day "
                                      "of week), and this has {}",
                                      words.size()));
    }
    Trigger trigger;
    for (std::size_t at = 0; at < columns.size(); ++at) {
        auto& values = (trigger.*columns.at(at).values).reset();
        for (const auto piece : split(words[at], ',')) values |= TRY(parse_piece(piece, *columns.at(at).field));
    }
    return trigger;
}

std::string cron_text(const Trigger& trigger) {
    Words words;
    for (const auto& [field, values] : columns)
        words.push_back(trigger.*values == field->all() ? "*" : ranges_text(trigger.*values, *field));
    return join(words, " ");
}

} // namespace stint::compute
