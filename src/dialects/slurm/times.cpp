#include "dialects/slurm/times.hpp"

#include "core/limits.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <array>
#include <ctime>

namespace stint::slurm {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

class InstantReader {
public:
    InstantReader(std::string_view text, Instant now) : text_(lowercase(text)), rest_(text_), now_(now) {
        const std::time_t seconds = epoch_seconds(now);
        localtime_r(&seconds, &parts_);
        parts_.tm_hour = parts_.tm_min = parts_.tm_sec = 0;
    }

    std::optional<Instant> read(Lean lean) {
        if (skip("now")) return read_offset();
        if (skip("uts"))
            return parse_number<std::uint32_t>(rest_).transform([](auto count) { return Instant(Seconds(count)); });
        while (!rest_.empty()) {
            if (!read_word() && !read_numbers() && !skip(" ") && !skip("-") && !skip("t")) return std::nullopt;
        }
        if (!has_date_ && !has_time_) return std::nullopt;
        auto instant = to_instant();
        // The present minute has passed, so a daily job that submits itself again waits for tomorrow.
        if (instant && lean == Lean::Future && std::chrono::floor<minutes>(*instant) <= now_ && !has_year_) {
            ++(has_date_ ? parts_.tm_year : parts_.tm_mday);
            instant = to_instant();
        }
        return instant;
    }

private:
    bool skip(std::string_view word) {
        if (!rest_.starts_with(word)) return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    [[nodiscard]] std::size_t digits_ahead() const { return std::min(rest_.size(), rest_.find_first_not_of(digits)); }

    // Below zero if there is none.
    int number(std::size_t most_digits) {
        const auto numeral = rest_.substr(0, std::min(most_digits, digits_ahead()));
        rest_.remove_prefix(numeral.size());
        return parse_number<int>(numeral).value_or(-1);
    }

    std::optional<Instant> read_offset() {
        const Instant now = std::chrono::floor<Seconds>(now_);
        if (rest_.empty()) return now;
        const int sign = skip("-") ? -1 : 1;
        if (sign > 0 && !skip("+")) return std::nullopt;
        const int count = number(9);
        static constexpr std::array<std::pair<std::string_view, Seconds>, 5> units{{{"seconds", Seconds(1)},
                                                                                    {"minutes", minutes(1)},
                                                                                    {"hours", hours(1)},
                                                                                    {"days", days(1)},
                                                                                    {"weeks", days(7)}}};
        const auto* const unit =
            std::ranges::find_if(units, [&](const auto& known) { return known.first.starts_with(trim(rest_)); });
        if (count < 0 || unit == units.end() || count * unit->second > limits::longest_time) return std::nullopt;
        return now + (sign * count * unit->second);
    }

    bool read_word() {
        static constexpr std::array<std::pair<std::string_view, int>, 5> clock_words{
            {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}}};
        for (const auto& [word, hour] : clock_words) {
            if (!skip(word)) continue;
            parts_.tm_hour = hour;
            return has_time_ = true;
        }
        if (skip("tomorrow")) ++parts_.tm_mday;
        else if (!skip("today")) return false;
        return has_date_ = has_year_ = true;
    }

    bool read_numbers() {
        const auto count = digits_ahead();
        if (count == 0) return false;
        const auto after = rest_.substr(count);
        const bool is_time = after.starts_with(':') || trim(after).starts_with("am") || trim(after).starts_with("pm");
        valid_ = valid_ &&
                 (is_time ? read_time() : read_date(count == 4 && after.starts_with('-') && after.find('-', 1) <= 3));
        if (!valid_) rest_ = {};
        return true;
    }

    bool read_time() {
        parts_.tm_hour = number(2);
        if (skip(":")) parts_.tm_min = number(2);
        if (skip(":")) parts_.tm_sec = number(2);
        skip(" ");
        if (const bool afternoon = skip("pm"); afternoon || skip("am")) {
            if (parts_.tm_hour > 12) return false;
            parts_.tm_hour = (parts_.tm_hour % 12) + (afternoon ? 12 : 0);
        }
        return !std::exchange(has_time_, true) && parts_.tm_hour < 24 && parts_.tm_min >= 0 && parts_.tm_min < 60 &&
               parts_.tm_sec >= 0 && parts_.tm_sec < 60;
    }

    bool read_date(bool iso) {
        const auto separator = [&] { return iso ? skip("-") : skip("/") || skip("."); };
        int year = iso ? number(4) : -1;
        separator();
        const int month = number(2);
        separator();
        const int day = number(2);
        if (!iso && (separator() || digits_ahead() > 0)) year = number(4);
        has_year_ = year >= 0;
        if (has_year_) parts_.tm_year = year < 100 ? year + 100 : year - 1900;
        parts_.tm_mon = month - 1;
        parts_.tm_mday = day;
        const auto date = std::chrono::year(parts_.tm_year + 1900) / month / day;
        return !std::exchange(has_date_, true) && month > 0 && day > 0 && date.ok();
    }

    [[nodiscard]] std::optional<Instant> to_instant() const {
        auto parts = parts_;
        parts.tm_isdst = -1;
        return valid_ ? std::optional(Instant(Seconds(std::mktime(&parts)))) : std::nullopt;
    }

    std::string text_;
    std::string_view rest_;
    Instant now_;
    std::tm parts_{};
    bool has_date_ = false;
    bool has_year_ = false;
    bool has_time_ = false;
    bool valid_ = true;
};

void append_two_digits(std::string& text, std::int64_t number) {
    text += static_cast<char>('0' + (number / 10));
    text += static_cast<char>('0' + (number % 10));
}

// The parts from days down to seconds, starting at the first that is not zero or at `least_parts`.
std::string clock_text(Duration duration, std::size_t least_parts, bool pad_first) {
    const auto total = std::max<std::int64_t>(0, whole_seconds(duration).count());
    const std::array parts{total / 86'400, total / 3600 % 24, total / 60 % 60, total % 60};
    std::size_t first = 0;
    while (parts[first] == 0 && first + least_parts < parts.size()) ++first;
    std::string text = pad_first && first > 0 && parts[first] < 10 ? "0" : "";
    text += std::to_string(parts[first]);
    for (auto part = first + 1; part < parts.size(); ++part) {
        text += part == 1 ? '-' : ':';
        append_two_digits(text, parts[part]);
    }
    return text;
}

const char* relative_pattern(Instant instant) {
    const auto day_of = [](Instant time) { return os::local_time_text(time, "%F"); };
    const auto now = os::now();
    if (day_of(instant) == day_of(now)) return "%H:%M:%S";
    if (day_of(instant) == day_of(now - days(1))) return "Ystday %H:%M";
    if (day_of(instant) == day_of(now + days(1))) return "Tomorr %H:%M";
    if (instant > now && instant < now + days(6)) return "%a %H:%M";
    return std::chrono::abs(instant - now) > days(365) ? "%-d %b %Y" : "%-d %b %H:%M";
}

} // namespace

std::optional<TimeLimit> parse_time_limit(std::string_view text) {
    if (text == "-1" || same_ignoring_case(text, "infinite") || same_ignoring_case(text, "unlimited"))
        return TimeLimit{};
    const auto [before_dash, after_dash] = cut(text, '-');
    const auto parts = split(after_dash.value_or(text), ':');
    const auto whole_days = after_dash ? parse_number<std::uint32_t>(before_dash) : 0U;
    if (!whole_days || parts.size() > 3) return std::nullopt;
    Seconds total = Seconds(days(1)) * *whole_days;
    Seconds unit = after_dash || parts.size() == 3 ? hours(1) : minutes(1);
    for (const auto part : parts) {
        const auto count = parse_number<std::uint32_t>(part);
        if (!count) return std::nullopt;
        total += unit * *count;
        unit /= 60;
    }
    if (total > limits::longest_time) return std::nullopt;
    return total == Seconds{} ? TimeLimit{} : TimeLimit(std::chrono::ceil<minutes>(total));
}

std::optional<Instant> parse_instant(std::string_view text, Instant now, Lean lean) {
    return InstantReader(text, now).read(lean);
}

std::string invalid_instant(std::string_view text) {
    const std::size_t position = text.starts_with("now+") || text.starts_with("now-") ? 4 : 0;
    return fmt("Invalid time specification (pos={}): {}", position, text);
}

std::string short_duration(Duration duration) { return clock_text(duration, 2, false); }
std::string long_duration(Duration duration) { return clock_text(duration, 3, true); }

std::string cpu_duration(Duration duration) {
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(duration).count();
    if (duration >= hours(1) || milliseconds == 0) return long_duration(duration);
    return fmt("{}.{:03}", clock_text(duration, 2, true), milliseconds % 1000);
}

std::string instant_text(std::optional<Instant> instant, std::string_view if_absent) {
    if (!instant) return std::string(if_absent);
    static const auto style = os::variable("SLURM_TIME_FORMAT").value_or("standard");
    if (style == "relative") return os::local_time_text(*instant, relative_pattern(*instant));
    return os::local_time_text(*instant, style.contains('%') ? style.c_str() : "%FT%T");
}

} // namespace stint::slurm
