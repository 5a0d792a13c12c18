#include "compute/durations.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

constexpr Seconds shortest_idle = minutes(15);
constexpr Seconds longest_idle = days(3);
// So that no sum with a time can overflow.
constexpr Seconds longest = days(36'500);

struct Unit {
    std::string_view name;
    std::string_view short_name;
    Seconds length;
};
constexpr auto units = std::to_array<Unit>({{"days", "d", days(1)},
                                            {"hours", "hrs", hours(1)},
                                            {"minutes", "mins", minutes(1)},
                                            {"seconds", "secs", Seconds(1)}});

} // namespace

std::optional<Seconds> parse_duration(std::string_view text, Seconds bare_unit) {
    auto spelling = lowercase(trim(text));
    if (spelling.starts_with('p')) {
        if (cut(spelling, 't').head.contains('m')) return std::nullopt; // months
        std::ranges::replace_if(spelling, [](char letter) { return letter == 'p' || letter == 't'; }, ' ');
    }
    std::string_view rest = trim(spelling);
    const auto take = [&](std::string_view letters) {
        const auto piece = rest.substr(0, rest.find_first_not_of(letters));
        rest = trim(rest.substr(piece.size()));
        return piece;
    };
    std::optional<double> total;
    while (!rest.empty()) {
        const auto count = parse_number<double>(take("0123456789."));
        const auto word = take("abcdefghijklmnopqrstuvwxyz");
        const auto* const unit = std::ranges::find_if(units, [&](const Unit& known) {
            return abbreviates(word, known.name) || abbreviates(word, known.short_name);
        });
        const bool is_bare = word.empty() && rest.empty() && !total;
        if (!count || (unit == units.end() && !is_bare)) return std::nullopt;
        total = total.value_or(0) + (*count * static_cast<double>((is_bare ? bare_unit : unit->length).count()));
    }
    if (!total || *total > static_cast<double>(longest.count())) return std::nullopt;
    return Seconds(std::llround(*total));
}

Result<std::optional<Seconds>> parse_idle_shutdown(std::string_view text) {
    if (std::ranges::contains(split("off never none", ' '), lowercase(trim(text)))) return std::nullopt;
    const auto duration = parse_duration(text, minutes(1));
    if (!duration) return fail(Fault::Input, fmt("the idle time '{}' is not one such as 30m, 2h or off", text));
    if (*duration < shortest_idle || *duration > longest_idle)
        return fail(Fault::Input, fmt("the idle time '{}' is outside Azure's range of 15 minutes to 3 days", text));
    if (*duration % minutes(1) != Seconds{})
        return fail(Fault::Input, fmt("the idle time '{}' is not a whole number of minutes", text));
    return duration;
}

std::string iso_duration(Seconds duration) {
    return duration % minutes(1) == Seconds{} ? fmt("PT{}M", duration / minutes(1)) : fmt("PT{}S", duration.count());
}

std::string spoken_duration(Seconds duration) {
    std::string text;
    for (const auto& unit : units) {
        if (duration >= unit.length) text += fmt("{}{}", duration / unit.length, unit.name[0]);
        duration %= unit.length;
    }
    return text.empty() ? "0s" : text;
}

} // namespace stint::compute
