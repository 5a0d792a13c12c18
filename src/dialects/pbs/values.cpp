#include "dialects/pbs/values.hpp"

#include "core/limits.hpp"
#include "dialects/common/indices.hpp"
#include "dialects/common/local_time.hpp"
#include "dialects/pbs/wording.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <array>
#include <ctime>

namespace stint::pbs {
namespace {

constexpr std::string_view size_units = "kmgtp";
constexpr unsigned unit_shift = 10;

bool is_digits(std::string_view text) {
    return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

std::string with_unit(std::uint64_t count, std::size_t unit) {
    return fmt("{}{}b", count, unit == 0 ? "" : size_units.substr(unit - 1, 1));
}

// Moves on by one of the smallest field that a date of that many pairs of digits leaves out.
void roll_over(std::tm& date, std::size_t pairs) {
    if (pairs == 2) {
        auto noon = date;
        ++noon.tm_mday;
        noon.tm_hour = 12;
        std::mktime(&noon);
        std::tie(date.tm_year, date.tm_mon, date.tm_mday) = std::tie(noon.tm_year, noon.tm_mon, noon.tm_mday);
    } else if (pairs == 4 || ++date.tm_mon == 12) {
        ++date.tm_year;
        date.tm_mon %= 12;
    }
}

Result<ArrayRequest> parse_array(std::string_view text, char letter) {
    const auto [indices, limit] = cut(text, '%');
    const auto throttle = parse_number<std::uint32_t>(limit.value_or("0"));
    if (!throttle) return illegal_option(letter, text, "% must be followed by the most subjobs to run at once");
    auto tasks = dialects::parse_indices(indices);
    if (tasks) return ArrayRequest{std::move(*tasks), *throttle};
    if (tasks.error().fault == Fault::Refused) return refuse(Refusal::ArrayTooLarge, {}, tasks.error().what);
    return illegal_option(letter, text, tasks.error().what);
}

// Takes text up to the next comma from the front of `list`.
std::optional<std::string> take_value(std::string_view& list) {
    std::string piece;
    if (list.starts_with('"') || list.starts_with('\'')) {
        const auto [quoted, rest] = cut(list.substr(1), list.front());
        if (!rest) return std::nullopt;
        piece = quoted;
        list = *rest;
    }
    for (; !list.empty() && list.front() != ','; list.remove_prefix(1)) {
        if (list.starts_with("\\,")) list.remove_prefix(1);
        piece += list.front();
    }
    return piece;
}

} // namespace

std::optional<Seconds> parse_duration(std::string_view text, Dialect flavour) {
    if (std::ranges::count(text, ':') > (flavour == Dialect::Torque ? 3 : 2)) return std::nullopt;
    constexpr std::array<std::int64_t, 4> units{1, 60, 3600, 86'400};
    const auto fields = split(text, ':');
    Seconds total{};
    for (auto unit = fields.size(); const auto field : fields) {
        const auto [whole, fraction] = cut(field, '.');
        const auto count = parse_number<std::uint32_t>(whole);
        const bool is_last = --unit == 0;
        // PSI/J writes its hours as 0.0.
        if (!count || (fraction && !(is_last ? is_digits(*fraction) : *fraction == "0"))) return std::nullopt;
        total += Seconds((*count * units.at(unit)) + (fraction >= "5" ? 1 : 0));
    }
    return total <= limits::longest_time ? std::optional(total) : std::nullopt;
}

std::string duration_text(Duration duration) {
    const auto seconds = whole_seconds(duration).count();
    return fmt("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::optional<Bytes> parse_size(std::string_view text) {
    const auto number = text.substr(0, text.find_first_not_of(digits));
    const auto lower = lowercase(text.substr(number.size()));
    std::string_view suffix = lower;
    std::uint64_t factor = 1;
    if (!suffix.empty() && size_units.contains(suffix.front())) {
        factor <<= unit_shift * (size_units.find(suffix.front()) + 1);
        suffix.remove_prefix(1);
    }
    if (suffix == "w") factor *= sizeof(std::uint64_t);
    else if (!suffix.empty() && suffix != "b") return std::nullopt;
    const auto count = parse_number<std::uint64_t>(number);
    Bytes size;
    if (!count || __builtin_mul_overflow(*count, factor, &size.count)) return std::nullopt;
    return size;
}

std::string size_text(Bytes size) {
    std::size_t unit = 0;
    for (; unit < size_units.size() && size.count != 0 && size.count % (1U << unit_shift) == 0; ++unit)
        size.count >>= unit_shift;
    return with_unit(size.count, unit);
}

std::string rounded_size_text(Bytes size, std::uint64_t largest) {
    std::size_t unit = 0;
    for (; unit < size_units.size() && size.count != 0; ++unit) {
        const bool divides = size.count % (1U << unit_shift) == 0;
        if (!divides && size.count <= largest) break;
        size.count = (size.count >> unit_shift) + (divides ? 0 : 1);
    }
    return with_unit(size.count, unit);
}

Bytes in_bytes(Mebibytes size) { return {size.count << (2 * unit_shift)}; }

std::optional<Instant> parse_date(std::string_view text, Instant now) {
    const auto [main, seconds] = cut(text, '.');
    const auto pairs = main.size() / 2;
    if (!is_digits(main) || main.size() % 2 != 0 || pairs < 2 || pairs > 6) return std::nullopt;
    if (seconds && (seconds->size() != 2 || !is_digits(*seconds))) return std::nullopt;
    const auto pair = [&](std::size_t from_end) {
        return parse_number<int>(main.substr(main.size() - (2 * from_end), 2)).value_or(0);
    };
    const std::time_t today = epoch_seconds(now);
    std::tm date{};
    localtime_r(&today, &date);
    date.tm_sec = parse_number<int>(seconds.value_or("0")).value_or(0);
    date.tm_min = pair(1);
    date.tm_hour = pair(2);
    if (pairs >= 3) date.tm_mday = pair(3);
    if (pairs >= 4) date.tm_mon = pair(4) - 1;
    if (pairs == 5) date.tm_year = pair(5) + (pair(5) < 69 ? 100 : 0);
    if (pairs == 6) date.tm_year = (pair(6) * 100) + pair(5) - 1900;
    if (date.tm_sec > 59 || date.tm_min > 59 || date.tm_hour > 23 || date.tm_mon < 0 || date.tm_mon > 11)
        return std::nullopt;
    if (pairs >= 5) return dialects::local_instant(date);
    constexpr int most_tries = 9; // the 29th of February can be eight years away
    for (int tries = 0; tries < most_tries; ++tries, roll_over(date, pairs)) {
        const auto instant = dialects::local_instant(date);
        // A daily job can start and submit itself again within its first second.
        if (instant > now) return instant;
    }
    return std::nullopt;
}

std::string date_text(Instant instant) { return os::local_time_text(instant, "%a %b %e %T %Y"); }

std::optional<bool> parse_boolean(std::string_view text) {
    const auto word = lowercase(text);
    if (std::ranges::contains(split("true t yes y 1", ' '), word)) return true;
    if (std::ranges::contains(split("false f no n 0", ' '), word)) return false;
    return std::nullopt;
}

std::optional<JobRef> parse_job_id(std::string_view text) {
    const auto [number, bracketed] = cut(text.substr(0, text.find_first_of(".@")), '[');
    const auto id = parse_number<std::uint32_t>(number);
    if (!id || (bracketed && !bracketed->ends_with(']'))) return std::nullopt;
    if (!bracketed || *bracketed == "]") return JobRef{.id = JobId{*id}};
    auto tasks = dialects::parse_indices(bracketed->substr(0, bracketed->size() - 1));
    return tasks ? std::optional(JobRef{JobId{*id}, std::move(*tasks), {}}) : std::nullopt;
}

std::string id_text(JobId id, bool is_array, std::optional<TaskIndex> task, std::string_view server) {
    return fmt("{}{}.{}", to_string(id), task ? fmt("[{}]", *task) : is_array ? "[]" : "", server);
}

std::string id_text(const Job& job) { return id_text(job.array_id, job.array.has_value(), job.task, job.spec.cluster); }

Destination parse_destination(std::string_view text) {
    const auto [queue, server] = cut(text, '@');
    return {std::string(queue), std::string(server.value_or(""))};
}

Result<ArrayRequest> parse_range(std::string_view text) {
    const auto [from, to] = cut(text.substr(0, text.find_first_of(":%")), '-');
    if (text.contains(',') || !to || parse_number<std::uint64_t>(from) == parse_number<std::uint64_t>(*to))
        return illegal_option('J', text, "-J takes one range of two or more, such as 1-9:2; -t takes any list");
    return parse_array(text, 'J');
}

Result<ArrayRequest> parse_indices(std::string_view text) { return parse_array(text, 't'); }

std::string indices_text(const TaskSet& tasks) {
    Words parts;
    for (const auto& [first, last, step] : tasks.ranges) {
        parts.push_back(first == last ? std::to_string(first)
                        : step == 1   ? fmt("{}-{}", first, last)
                                      : fmt("{}-{}:{}", first, last, step));
    }
    return join(parts, ",");
}

std::optional<std::vector<Assignment>> parse_assignments(std::string_view list) {
    std::vector<Assignment> assignments;
    while (true) {
        list.remove_prefix(std::min(list.size(), list.find_first_not_of(", \t")));
        if (list.empty()) return assignments;
        const auto name = list.substr(0, list.find_first_of("=,"));
        list.remove_prefix(name.size());
        assignments.push_back({std::string(trim(name)), {}});
        if (!list.starts_with('=')) continue;
        list.remove_prefix(1);
        assignments.back().value = take_value(list);
        if (!assignments.back().value) return std::nullopt;
    }
}

} // namespace stint::pbs
