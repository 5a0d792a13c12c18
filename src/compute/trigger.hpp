// When a schedule fires, by the wall clock. Cron expressions and recurrences both come down to this.
#pragma once

#include "core/enum_table.hpp"
#include "core/text.hpp"

#include <array>
#include <bitset>
#include <cstdint>

namespace stint::compute {

using Values = std::bitset<60>;

struct Field {
    std::string_view name;
    unsigned first = 0;
    unsigned last = 0;
    std::string_view words; // for its values, from the first

    [[nodiscard]] constexpr Values all() const { return {(2ULL << last) - (1ULL << first)}; }
    // A word may be cut to three letters.
    [[nodiscard]] std::optional<unsigned> value_of_word(std::string_view word) const;
    [[nodiscard]] std::string_view word_of(unsigned value) const;
};

inline constexpr Field minute_field{"minute", 0, 59};
inline constexpr Field hour_field{"hour", 0, 23};
inline constexpr Field month_day_field{"day of month", 1, 31};
inline constexpr Field month_field{
    "month", 1, 12, "January February March April May June July August September October November December"};
inline constexpr Field week_day_field{"day of week", 0, 6, "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"};

enum class Frequency : std::uint8_t { Minute, Hour, Day, Week, Month };
inline constexpr EnumTable<Frequency> frequency_names{{Frequency::Minute, "Minute"},
                                                      {Frequency::Hour, "Hour"},
                                                      {Frequency::Day, "Day"},
                                                      {Frequency::Week, "Week"},
                                                      {Frequency::Month, "Month"}};
inline constexpr unsigned longest_interval = 1000;

// It fires when every field matches.
struct Trigger {
    Values minutes = minute_field.all();
    Values hours = hour_field.all();
    Values month_days = month_day_field.all();
    Values months = month_field.all();
    Values week_days = week_day_field.all();
    std::optional<Frequency> frequency; // absent for cron
    unsigned interval = 1;              // counted from the schedule's start

    bool operator==(const Trigger&) const = default;
};

std::vector<unsigned> listed(const Values& values);
// 1-5,7
std::string ranges_text(const Values& values, const Field& field, bool in_words = false);

} // namespace stint::compute
