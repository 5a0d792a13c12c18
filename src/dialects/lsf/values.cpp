#include "dialects/lsf/values.hpp"

#include "core/limits.hpp"
#include "dialects/common/indices.hpp"
#include "dialects/common/local_time.hpp"
#include "dialects/lsf/wording.hpp"

#include <array>
#include <ctime>
#include <limits>

namespace stint::lsf {

std::optional<Bytes> parse_unit(std::string_view text) {
    const auto unit = uppercase(text);
    if (unit.empty() || (unit.size() > 1 && unit.substr(1) != "B")) return std::nullopt;
    const auto power = std::string_view("KMGTPE").find(unit[0]);
    return power == std::string_view::npos ? std::nullopt : std::optional(Bytes{kilobyte.count << (10 * power)});
}

std::optional<Bytes> parse_size(std::string_view text, Bytes unit) {
    constexpr std::size_t most_decimals = 6;
    constexpr std::uint64_t million = 1'000'000;
    const auto numeral = text.substr(0, text.find_first_not_of("0123456789."));
    const auto scale = numeral.size() == text.size() ? unit : parse_unit(text.substr(numeral.size()));
    const auto [whole, decimals] = cut(numeral, '.');
    const auto count = parse_number<std::uint64_t>(whole);
    const auto millionths = parse_number<std::uint64_t>(fmt("{:0<6}", decimals.value_or("")));
    if (!scale || !count || !millionths || decimals.value_or("").size() > most_decimals) return std::nullopt;
    if (*count >= std::numeric_limits<std::int64_t>::max() / scale->count) return std::nullopt;
    return Bytes{(*count * scale->count) + (scale->count / million * *millionths) +
                 (scale->count % million * *millionths / million)};
}

Mebibytes rounded_up(Bytes size) { return {(size.count + megabyte.count - 1) / megabyte.count}; }

std::optional<Seconds> parse_minutes(std::string_view text) {
    const auto [first, second] = cut(cut(text, '/').head, ':');
    auto hours_text = second ? first : "0";
    if (hours_text.ends_with(".0")) hours_text.remove_suffix(2); // as PSI/J writes them
    const auto hours = parse_number<std::uint32_t>(hours_text);
    const auto minutes = parse_number<std::uint32_t>(second.value_or(first));
    if (!hours || !minutes) return std::nullopt;
    const Seconds time = std::chrono::hours(*hours) + std::chrono::minutes(*minutes);
    return time > Seconds{} && time <= limits::longest_time ? std::optional(time) : std::nullopt;
}

std::optional<Instant> parse_moment(std::string_view text, Instant now) {
    struct Part {
        int std::tm::* field;
        int least;
        int most;
        int origin;
    };
    static constexpr auto parts = std::to_array<Part>({{&std::tm::tm_min, 0, 59, 0},
                                                       {&std::tm::tm_hour, 0, 23, 0},
                                                       {&std::tm::tm_mday, 1, 31, 0},
                                                       {&std::tm::tm_mon, 1, 12, 1},
                                                       {&std::tm::tm_year, 1970, 2200, 1900}});
    const auto given = split(text, ':');
    if (given.size() < 2 || given.size() > parts.size()) return std::nullopt;
    const std::time_t seconds = epoch_seconds(now);
    std::tm wanted{};
    localtime_r(&seconds, &wanted);
    wanted.tm_sec = 0;
    for (std::size_t at = 0; at < given.size(); ++at) {
        const auto& part = parts.at(at);
        const auto number = parse_number<int>(given[given.size() - 1 - at]);
        if (!number || *number < part.least || *number > part.most) return std::nullopt;
        wanted.*part.field = *number - part.origin;
    }
    if (given.size() == parts.size()) return dialects::local_instant(wanted);
    constexpr int most_turns = 9; // of years, for a 29th of February
    for (int turn = 0; turn < most_turns; ++turn) {
        // The present minute has passed, so a daily job that submits itself again waits for tomorrow.
        const auto moment = dialects::local_instant(wanted);
        if (moment && *moment > now) return moment;
        ++(wanted.*parts.at(given.size()).field);
        if (given.size() == 2 && !dialects::local_instant(wanted)) wanted.tm_mday = 1, ++wanted.tm_mon;
        if (wanted.tm_mon == 12) wanted.tm_mon = 0, ++wanted.tm_year;
    }
    return std::nullopt;
}

namespace {

// The day or the minute that it names.
std::optional<Interval> parse_period(std::string_view text, Instant now) {
    if (text.empty()) return Interval{{}, Instant::max()};
    if (text == "." || text.starts_with(".-")) {
        const auto days = text == "." ? 0 : parse_number<std::uint16_t>(text.substr(2));
        return days.transform([&](auto count) {
            return Interval{now - std::chrono::days(count), now - std::chrono::days(count) + Seconds(1)};
        });
    }
    auto parts = split(text, '/');
    const auto [hour, minute] = cut(parts.back(), ':');
    if (minute) parts.pop_back();
    const std::time_t seconds = epoch_seconds(now);
    std::tm date{};
    localtime_r(&seconds, &date);
    date.tm_sec = 0;
    date.tm_hour = minute ? parse_number<std::uint8_t>(hour).value_or(99) : 0;
    date.tm_min = minute ? parse_number<std::uint8_t>(*minute).value_or(99) : 0;
    for (const auto& [field, origin] :
         {std::pair(&date.tm_mday, 0), std::pair(&date.tm_mon, 1), std::pair(&date.tm_year, 1900)}) {
        if (parts.empty()) break;
        *field = parse_number<std::uint16_t>(parts.back()).value_or(0) - origin;
        parts.pop_back();
    }
    if (!parts.empty() || date.tm_hour > 23 || date.tm_min > 59 || date.tm_year < 70) return std::nullopt;
    return dialects::local_instant(date).transform(
        [&](Instant start) { return Interval{start, start + (minute ? Seconds(60) : std::chrono::days(1))}; });
}

} // namespace

std::optional<Interval> parse_interval(std::string_view text, Instant now) {
    const auto [from, to] = cut(text, ',');
    const auto first = parse_period(from, now);
    const auto last = parse_period(to.value_or(from), now);
    return first && last ? std::optional(Interval{first->from, last->to}) : std::nullopt;
}

std::optional<std::uint32_t> parse_slots(std::string_view text) {
    const auto [least, most] = cut(text, ',');
    const auto count = parse_number<std::uint32_t>(trim(least));
    return count > 0U && parse_number<std::uint32_t>(trim(most.value_or(least))) >= count ? count : std::nullopt;
}

Result<JobName> parse_job_name(std::string_view text) {
    const auto [name, array] = cut(text, '[');
    if (name.size() > limits::job_name_bytes)
        return refuse(text, fmt("Bad job name: the limit is {} bytes", limits::job_name_bytes));
    if (!array) return text.empty() ? refuse("-J", "Bad job name") : Result<JobName>({std::string(text)});
    const auto [list, limit] = cut(*array, ']');
    std::string indices(list);
    std::erase(indices, ' ');
    auto elements = dialects::parse_indices(indices);
    if (!elements && elements.error().fault == Fault::Refused)
        return refuse(text, "Bad job name: " + elements.error().what);
    if (!elements) return refuse(text, "Bad job name", elements.error().what);
    if (elements->front() == 0) return refuse(text, "Bad job name", "the indices of an array begin at 1");
    const auto after = limit.value_or("?");
    const auto throttle = after.starts_with('%') ? parse_number<std::uint32_t>(after.substr(1)).value_or(0) : 0;
    if (!after.empty() && throttle == 0) return refuse(text, "Bad job name", "an array is NAME[1-9] or NAME[1-9]%4");
    return JobName{std::string(name), std::move(*elements), throttle};
}

std::optional<JobRef> parse_job_ref(std::string_view text) {
    const auto [number, list] = cut(text, '[');
    const auto id = parse_number<std::uint32_t>(number);
    if (!id) return std::nullopt;
    if (!list || list == "0]") return JobRef{.id = JobId{*id}};
    if (!list->ends_with(']')) return std::nullopt;
    auto tasks = dialects::parse_indices(list->substr(0, list->size() - 1));
    return tasks ? std::optional(JobRef{JobId{*id}, std::move(*tasks), {}}) : std::nullopt;
}

bool matches(std::string_view pattern, std::string_view name) {
    if (!pattern.contains('*')) return pattern == name;
    const auto pieces = split(pattern, '*');
    if (!name.starts_with(pieces.front())) return false;
    name.remove_prefix(pieces.front().size());
    for (const auto piece : std::span(pieces).subspan(1, pieces.size() - 2)) {
        const auto at = name.find(piece);
        if (at == std::string_view::npos) return false;
        name.remove_prefix(at + piece.size());
    }
    return name.ends_with(pieces.back());
}

} // namespace stint::lsf
