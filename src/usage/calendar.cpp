#include "usage/calendar.hpp"

#include "core/enum_table.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <array>
#include <ctime>

namespace stint::usage {
namespace {

Instant midnight(const std::tm& date, int months_on, int day) {
    std::tm parts{.tm_mday = day, .tm_mon = date.tm_mon + months_on, .tm_year = date.tm_year, .tm_isdst = -1};
    return Instant(Seconds(std::mktime(&parts)));
}

} // namespace

const Span& Calendar::around(Instant time) {
    const auto known = spans_.upper_bound(time);
    if (known != spans_.end() && known->second.from <= time) return known->second;
    const std::time_t seconds = epoch_seconds(time);
    std::tm date{};
    localtime_r(&seconds, &date);
    const int first = period_ == Period::Month  ? 1
                      : period_ == Period::Week ? date.tm_mday - ((date.tm_wday + 6) % 7)
                                                : date.tm_mday;
    const auto end =
        period_ == Period::Month ? midnight(date, 1, 1) : midnight(date, 0, first + (period_ == Period::Week ? 7 : 1));
    static constexpr EnumTable<Period, const char*> patterns{
        {Period::Day, "%F"}, {Period::Week, "%G-W%V"}, {Period::Month, "%Y-%m"}};
    // Where the clocks change at midnight, it may come twice or never.
    Span span{std::min(midnight(date, 0, first), time), std::max(end, time + Seconds(1)),
              os::local_time_text(time, patterns[period_])};
    return spans_[span.to] = span;
}

} // namespace stint::usage
