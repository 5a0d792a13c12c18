#include "compute/plain_words.hpp"

#include "compute/cron.hpp"
#include "core/saved_text.hpp"

#include <algorithm>
#include <map>

namespace stint::compute {
namespace {

constexpr Values working_days{0b0111110};
constexpr Values weekend{0b1000001};
constexpr std::string_view fillers = "every each at on and the of day days daily everyday night nightly week weekly";

bool is_one_of(std::string_view word, std::string_view words) { return std::ranges::contains(split(words, ' '), word); }

bool looks_like_cron(std::string_view text) {
    const auto words = split_list(text, blanks);
    const auto is_numeric = [](const std::string& word) {
        return word.find_first_not_of("0123456789,-/") == word.npos;
    };
    return text.starts_with('@') || text.contains('*') ||
           (words.size() > 1 && is_numeric(words[0]) && is_numeric(words[1]));
}

// In lower case, with "7 pm" and "mon to fri" as one word each.
Words words_of(std::string_view text) {
    Words words;
    for (const auto& word : split_list(lowercase(text), ", \t\r\n")) {
        const bool joins = is_one_of(word, "to through thru -");
        if (!words.empty() && (joins || is_one_of(word, "am pm") || words.back().ends_with('-')))
            words.back() += joins ? "-" : word;
        else words.push_back(word);
    }
    return words;
}

std::optional<unsigned> week_day(std::string_view word) {
    if (word.ends_with("days")) word.remove_suffix(1);
    return week_day_field.value_of_word(word);
}

class Phrase {
public:
    Result<std::vector<Trigger>> read(const Words& words) {
        for (std::size_t at = 0; at < words.size(); ++at) {
            if (at + 1 < words.size() && TRY(take_interval(words[at], words[at + 1]))) ++at;
            else if (!is_one_of(words[at], fillers) && !take_days(words[at])) TRY(take_time(words[at]));
            is_weekly_ = is_weekly_ || is_one_of(words[at], "week weekly");
        }
        if (hours_by_minute_.empty()) return fail(Fault::Input, "it has no time of day, such as 20:00 or 8pm");
        auto trigger = TRY(days());
        std::vector<Trigger> triggers;
        for (const auto& [minute, hours] : hours_by_minute_) {
            trigger.minutes.reset().set(minute);
            trigger.hours = hours;
            triggers.push_back(trigger);
        }
        return triggers;
    }

private:
    Result<bool> take_interval(std::string_view count, std::string_view unit) {
        const auto interval = count == "other" ? 2 : parse_number<unsigned>(count);
        if (!interval || !is_one_of(unit, "day days week weeks")) return false;
        if (*interval == 0 || *interval > longest_interval)
            return fail(Fault::Input, fmt("the interval '{}' is not from 1 to {}", count, longest_interval));
        interval_ = *interval;
        is_weekly_ = unit.starts_with('w');
        return true;
    }

    bool take_days(std::string_view word) {
        const auto [head, tail] = cut(word, '-');
        const auto [from, to] = std::pair(week_day(head), week_day(tail.value_or(head)));
        const auto number = word.substr(0, word.find_first_not_of(digits));
        const auto date = parse_number<unsigned>(number).value_or(0);
        if (is_one_of(word, "weekday weekdays workday workdays weeknights")) {
            week_days_ |= working_days;
        } else if (is_one_of(word, "weekend weekends")) {
            week_days_ |= weekend;
        } else if (is_one_of(word, "month monthly")) {
            is_monthly_ = true;
        } else if (from && to) {
            for (auto day = *from; week_days_.set(day), day != *to;) day = (day + 1) % (week_day_field.last + 1);
        } else if (date >= 1 && date <= month_day_field.last && is_one_of(word.substr(number.size()), "st nd rd th")) {
            month_days_.set(date);
        } else {
            return false;
        }
        return true;
    }

    Result<> take_time(std::string_view word) {
        auto clock = word == "noon" ? "12:00" : word == "midnight" ? "0:00" : word;
        const auto [is_morning, is_afternoon] = std::pair(clock.ends_with("am"), clock.ends_with("pm"));
        const bool has_half = is_morning || is_afternoon;
        if (has_half) clock.remove_suffix(2);
        const auto [hour_text, minute_text] = cut(clock, clock.contains('.') ? '.' : ':');
        const auto [hour, minute] =
            std::pair(parse_number<unsigned>(hour_text), parse_number<unsigned>(minute_text.value_or("0")));
        if (!hour || (!has_half && !minute_text))
            return fail(Fault::Input, fmt("'{}' is neither a day nor a time such as 20:00 or 8pm", word));
        if (has_half ? *hour < 1 || *hour > 12 : *hour > hour_field.last)
            return fail(Fault::Input, fmt("the hour of '{}' is not from {}", word, has_half ? "1 to 12" : "0 to 23"));
        if (!minute || *minute > minute_field.last || minute_text.value_or("00").size() != 2)
            return fail(Fault::Input, fmt("the minute of '{}' is not from 00 to 59", word));
        hours_by_minute_[*minute].set(has_half ? (*hour % 12) + (is_afternoon ? 12 : 0) : *hour);
        return {};
    }

    // Azure's studio shows recurrences by day and by week. Whether an instance takes one by month is not known.
    [[nodiscard]] Result<Trigger> days() const {
        if (is_monthly_ || month_days_.any()) {
            if (month_days_.none() || week_days_.any() || is_weekly_ || interval_ > 1)
                return fail(Fault::Input, "a monthly schedule takes days of the month alone, as in '1st,15th 08:00'");
            return Trigger{.month_days = month_days_};
        }
        if (week_days_.none() && is_weekly_) return fail(Fault::Input, "it has no day of week");
        if (week_days_.none()) return Trigger{.frequency = Frequency::Day, .interval = interval_};
        if (interval_ > 1 && !is_weekly_) return fail(Fault::Input, "an interval of days takes no day of week");
        return Trigger{.week_days = week_days_, .frequency = Frequency::Week, .interval = interval_};
    }

    std::map<unsigned, Values> hours_by_minute_;
    Values week_days_;
    Values month_days_;
    unsigned interval_ = 1;
    bool is_weekly_ = false;
    bool is_monthly_ = false;
};

std::string times_text(const Trigger& trigger) {
    constexpr std::size_t most_spelt_out = 6;
    if (trigger.hours.count() * trigger.minutes.count() > most_spelt_out) {
        return fmt("at minutes {} of hours {}", ranges_text(trigger.minutes, minute_field),
                   ranges_text(trigger.hours, hour_field));
    }
    Words times;
    for (const auto hour : listed(trigger.hours)) {
        for (const auto minute : listed(trigger.minutes)) times.push_back(fmt("{:02}:{:02}", hour, minute));
    }
    return join(times, ",");
}

} // namespace

Result<std::vector<Trigger>> parse_when(std::string_view text) {
    if (const auto pasted = name_typographic_character(text))
        return fail(Fault::Input, fmt("it has {}; type it again in plain text", *pasted));
    if (looks_like_cron(trim(text))) return std::vector{TRY(parse_cron(text))};
    return Phrase().read(words_of(text));
}

std::string when_text(const Trigger& trigger) {
    if (!trigger.frequency) return cron_text(trigger);
    const auto frequency = *trigger.frequency;
    const auto unit = lowercase(frequency_names[frequency]);
    Words words;
    if (trigger.interval > 1) words.push_back(fmt("every {} {}s", trigger.interval, unit));
    else if (frequency != Frequency::Week) words.push_back(frequency == Frequency::Day ? "daily" : "every " + unit);
    if (frequency == Frequency::Month) words.push_back("on day " + ranges_text(trigger.month_days, month_day_field));
    if (frequency == Frequency::Week) {
        words.push_back(trigger.week_days == working_days ? "weekdays"
                        : trigger.week_days == weekend    ? "weekends"
                                                          : ranges_text(trigger.week_days, week_day_field, true));
    }
    words.push_back(times_text(trigger));
    return join(words, " ");
}

} // namespace stint::compute
