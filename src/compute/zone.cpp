#include "compute/zone.hpp"

#include "azure/json.hpp"
#include "compute/windows_zones.hpp"
#include "core/saved_text.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

namespace chrono = std::chrono;

constexpr chrono::year first_year{1970};
constexpr chrono::year last_year{2200};

Result<const chrono::tzdb*> database() {
    try {
        return &chrono::get_tzdb();
    } catch (const std::exception& error) {
        return fail(Fault::System, fmt("the time zone database cannot be read: {}", error.what()),
                    "install the package tzdata");
    }
}

// With the name in its proper spelling.
Zone iana_zone(const chrono::tzdb& zones, std::string_view name) {
    for (const auto& zone : zones.zones) {
        if (same_ignoring_case(zone.name(), name)) return {.name = std::string(zone.name()), .rules = &zone};
    }
    for (const auto& link : zones.links) {
        if (same_ignoring_case(link.name(), name))
            return {.name = std::string(link.name()), .rules = zones.locate_zone(link.name())};
    }
    return {};
}

std::string windows_name_of(std::string_view place) {
    for (const auto& zone : windows_zones()) {
        if (std::ranges::contains(split(zone.places, ' '), place)) return std::string(zone.name);
    }
    return {};
}

std::unexpected<Error> unknown_zone(const chrono::tzdb& zones, std::string_view name) {
    if (const auto pasted = name_typographic_character(name))
        return fail(Fault::Input, fmt("the time zone '{}' has {}; type it again in plain text", name, *pasted));
    auto city = std::string(name.substr(name.rfind('/') + 1));
    std::ranges::replace(city, ' ', '_');
    const auto near = std::ranges::find_if(zones.zones, [&](const chrono::time_zone& zone) {
        return abbreviates(city, zone.name().substr(zone.name().rfind('/') + 1), 5);
    });
    return fail(Fault::Input,
                fmt("there is no time zone '{}'; {}", name,
                    near != zones.zones.end() ? fmt("did you mean {}?", near->name())
                                              : "give a name such as Europe/London or 'GMT Standard Time'"));
}

struct WrittenTime {
    LocalTime time;
    std::optional<Seconds> offset;
};

Result<WrittenTime> read_time(std::string_view text) {
    auto rest = trim(text);
    bool is_sound = true;
    const auto take = [&](std::string_view marks) {
        const bool is_there = !rest.empty() && marks.contains(rest[0]);
        if (is_there) rest.remove_prefix(1);
        return is_there;
    };
    const auto number = [&](std::size_t width, unsigned most) {
        const auto value = rest.size() < width ? std::nullopt : parse_number<unsigned>(rest.substr(0, width));
        is_sound = is_sound && value && value <= most;
        rest.remove_prefix(std::min(width, rest.size()));
        return value.value_or(0);
    };
    const chrono::year year(static_cast<int>(number(4, 9999)));
    const chrono::month month(take("-") ? number(2, 12) : 0);
    const chrono::year_month_day date(year, month, chrono::day(take("-") ? number(2, 31) : 0));
    WrittenTime written{.time = chrono::local_days(date)};
    if (take("Tt ")) {
        written.time += chrono::hours(number(2, 23));
        is_sound = is_sound && take(":");
        written.time += chrono::minutes(number(2, 59));
        if (take(":")) written.time += Seconds(number(2, 59));
        if (take(".")) rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(digits)));
        const int sign = rest.starts_with('-') ? -1 : 1;
        if (take("Zz")) {
            written.offset = Seconds{};
        } else if (take("+-")) {
            const chrono::hours hours(number(2, 14));
            written.offset = sign * (hours + chrono::minutes(take(":") || !rest.empty() ? number(2, 59) : 0));
        }
    }
    if (is_sound && rest.empty() && date.ok() && year >= first_year && year <= last_year) return written;
    return fail(Fault::Input, fmt("'{}' is not a time such as 2030-03-31T20:00, in the years {} to {}", text,
                                  static_cast<int>(first_year), static_cast<int>(last_year)));
}

std::string formatted(LocalTime time, const char* pattern) {
    return azure::format_timestamp(Moment(time.time_since_epoch()), pattern);
}

} // namespace

Result<Zone> find_zone(std::string_view name) {
    const auto& zones = *TRY(database());
    name = trim(name);
    for (const auto& known : windows_zones()) {
        if (!same_ignoring_case(known.name, name)) continue;
        const auto place = cut(known.places, ' ').head;
        const auto* const rules = iana_zone(zones, place).rules;
        if (rules == nullptr) return fail(Fault::System, fmt("the time zone database is too old to have {}", place));
        return Zone{std::string(known.name), std::string(known.name), rules};
    }
    // The database has these as places with no summer time, which is not what people mean by them.
    if (same_ignoring_case(name, "EST") || same_ignoring_case(name, "MST"))
        return fail(Fault::Input, fmt("the time zone '{}' is ambiguous; name a place, as in America/New_York", name));
    auto zone = iana_zone(zones, name);
    if (zone.rules == nullptr) return unknown_zone(zones, name);
    zone.azure_name = windows_name_of(zone.name);
    if (zone.azure_name.empty()) zone.azure_name = windows_name_of(zone.rules->name());
    return zone;
}

Result<Zone> machine_zone(std::string_view variable) {
    const auto unknown = fail(Fault::Input, "this machine's time zone has no name that is known; give --zone");
    const auto& zones = *TRY(database());
    if (variable.starts_with(':')) variable.remove_prefix(1);
    try {
        auto zone =
            find_zone(variable.empty() || variable == "/etc/localtime" ? zones.current_zone()->name() : variable);
        return zone ? zone : unknown;
    } catch (const std::runtime_error&) {
        return unknown;
    }
}

Result<> check_azure_has(const Zone& zone, Moment now) {
    if (zone.azure_name.empty())
        return fail(Fault::Input, fmt("Azure takes only Windows time zones, and none stands for {}", zone.name));
    const auto kept = TRY(find_zone(zone.azure_name));
    for (auto moment = now; moment < now + chrono::years(1);) {
        const auto [ours, theirs] = std::pair(zone.rules->get_info(moment), kept.rules->get_info(moment));
        if (ours.offset != theirs.offset) {
            return fail(Fault::Input, fmt("Azure takes only Windows time zones, and the nearest to {}, '{}', shows "
                                          "another time at {}; name that one if it will do",
                                          zone.name, kept.name, utc_text(moment)));
        }
        moment = std::max(moment + Seconds(1), std::min(ours.end, theirs.end));
    }
    return {};
}

Result<LocalTime> parse_local_time(std::string_view text, const Zone& zone) {
    const auto written = TRY(read_time(text));
    return written.offset ? zone.local(TRY(parse_moment(text, zone))) : written.time;
}

Result<Moment> parse_moment(std::string_view text, const Zone& zone) {
    const auto [time, offset] = TRY(read_time(text));
    return offset ? Moment(time.time_since_epoch() - *offset) : zone.moment(time);
}

std::string local_text(LocalTime time) { return formatted(time, "%FT%T"); }

std::string utc_text(Moment moment) { return local_text(LocalTime(moment.time_since_epoch())) + 'Z'; }

std::string zoned_text(Moment moment, const Zone& zone) {
    const auto minutes = chrono::floor<chrono::minutes>(zone.rules->get_info(moment).offset).count();
    return fmt("{}{}{:02}:{:02}", local_text(zone.local(moment)), minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
               std::abs(minutes) % 60);
}

std::string spoken_time(Moment moment, const Zone& zone) {
    return fmt("{} ({})", formatted(zone.local(moment), "%a %F %R"), zone.name);
}

} // namespace stint::compute
