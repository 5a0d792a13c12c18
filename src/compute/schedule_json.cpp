#include "compute/schedule_json.hpp"

#include "compute/cron.hpp"
#include "compute/durations.hpp"
#include "compute/saved_json.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

namespace chrono = std::chrono;

std::unexpected<Error> wrong(std::string_view key, const Json& value, std::string_view wanted) {
    return fail(Fault::Input, value.is_null() ? fmt("{} is missing; it must be {}", key, wanted)
                                              : fmt("{} is {}, and must be {}", key, azure::json_text(value), wanted));
}

Result<> check_keys(const Json& object, std::string_view known, Source source) {
    if (source == Source::Azure || !object.is_object()) return {};
    for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
        if (!azure::is_among(key, known) && !value.is_null())
            return fail(Fault::Input, fmt("the key '{}' is not one of {}", key, join(split_list(known, " "), ", ")));
    }
    return {};
}

// The place of the value among `words`.
Result<std::size_t> choice(const Json& object, std::string_view key, std::span<const std::string_view> words,
                           std::optional<std::size_t> usual = std::nullopt) {
    if (usual && member(object, key).is_null()) return *usual;
    const auto given = text_member(object, key);
    const auto found = std::ranges::find_if(words, [&](auto word) { return same_ignoring_case(word, given); });
    if (found == words.end()) return wrong(key, member(object, key), join(Words(words.begin(), words.end()), " or "));
    return static_cast<std::size_t>(found - words.begin());
}

template <class Enum> Result<Enum> choice(const Json& object, std::string_view key, const EnumTable<Enum>& names) {
    const auto words =
        names.rows() | std::views::transform(&EnumTable<Enum>::Row::value) | std::ranges::to<std::vector>();
    return names.rows().at(TRY(choice(object, key, words))).key;
}

// Templates often have numbers as text.
std::optional<unsigned> whole_number(const Json& value) {
    const auto number = value.is_string()   ? parse_number<double>(trim(value.get_ref<const std::string&>()))
                        : value.is_number() ? std::optional(value.get<double>())
                                            : std::nullopt;
    if (!number || *number < 0 || *number > 1e6 || *number != std::floor(*number)) return std::nullopt;
    return static_cast<unsigned>(*number);
}

// None if the key is absent.
Result<Values> values_at(const Json& pattern, std::string_view key, const Field& field) {
    const auto& given = member(pattern, key);
    Values values;
    for (const auto& item : given.is_array() || given.is_null() ? given : Json::array({given})) {
        const auto value = field.words.empty() ? whole_number(item)
                           : item.is_string()  ? field.value_of_word(trim(item.get_ref<const std::string&>()))
                                               : std::nullopt;
        if (!value || *value < field.first || *value > field.last) {
            return wrong(key, given,
                         field.words.empty() ? fmt("numbers from {} to {}", field.first, field.last) : "names of days");
        }
        values.set(*value);
    }
    return values;
}

// What a recurrence leaves out, it takes from its start.
Result<> complete(Trigger& trigger, Frequency frequency, std::optional<LocalTime> start) {
    if (trigger.week_days.any() && frequency != Frequency::Week)
        return fail(Fault::Input, "weekDays needs the frequency Week");
    if (trigger.month_days.any() && frequency != Frequency::Month)
        return fail(Fault::Input, "monthDays needs the frequency Month");
    const auto day = chrono::floor<chrono::days>(start.value_or(LocalTime{}));
    const chrono::hh_mm_ss clock(start.value_or(day) - day);
    const auto fill = [&](Values& values, const Field& field, bool is_needed, std::string_view key,
                          auto own) -> Result<> {
        if (values.any()) return {};
        if (is_needed && !start) return fail(Fault::Input, fmt("schedule.{} is missing, and so is startTime", key));
        values = is_needed ? Values().set(static_cast<std::size_t>(own)) : field.all();
        return {};
    };
    TRY(fill(trigger.hours, hour_field, frequency > Frequency::Hour, "hours", clock.hours().count()));
    TRY(fill(trigger.minutes, minute_field, frequency > Frequency::Minute, "minutes", clock.minutes().count()));
    TRY(fill(trigger.week_days, week_day_field, frequency == Frequency::Week, "weekDays",
             chrono::weekday(day).c_encoding()));
    return fill(trigger.month_days, month_day_field, frequency == Frequency::Month, "monthDays",
                static_cast<unsigned>(chrono::year_month_day(day).day()));
}

Result<Trigger> parse_recurrence(const Json& recurrence, std::optional<LocalTime> start, Source source) {
    TRY(check_keys(recurrence, "frequency interval startTime timeZone schedule", source));
    const auto frequency = TRY(choice(recurrence, "frequency", frequency_names));
    const auto& given = member(recurrence, "interval");
    const auto interval = given.is_null() ? 1 : whole_number(given).value_or(0);
    if (interval == 0 || interval > longest_interval)
        return wrong("interval", given, fmt("from 1 to {}", longest_interval));
    const auto& pattern = member(recurrence, "schedule");
    if (!pattern.is_object() && !pattern.is_null()) return wrong("schedule", pattern, "an object");
    TRY(check_keys(pattern, "hours minutes weekDays monthDays", source));
    Trigger trigger{.frequency = frequency, .interval = interval};
    trigger.minutes = TRY(values_at(pattern, "minutes", minute_field));
    trigger.hours = TRY(values_at(pattern, "hours", hour_field));
    trigger.month_days = TRY(values_at(pattern, "monthDays", month_day_field));
    trigger.week_days = TRY(values_at(pattern, "weekDays", week_day_field));
    TRY(complete(trigger, frequency, start));
    return trigger;
}

Result<> read_trigger(Schedule& schedule, const Json& trigger, bool is_cron, Source source) {
    for (const auto* key : {"timeZone", "startTime"}) {
        if (const auto& value = member(trigger, key); !value.is_string() && !value.is_null())
            return wrong(key, value, "text");
    }
    const auto zone = text_member(trigger, "timeZone");
    // Azure's default. In a file, an empty name is more likely a value that was never filled in.
    const bool is_utc = source == Source::File ? member(trigger, "timeZone").is_null() : zone.empty();
    schedule.zone = TRY(about("timeZone", find_zone(is_utc ? "UTC" : zone)));
    // .NET's year 1 means no time.
    if (const auto start = text_member(trigger, "startTime"); !start.empty() && !start.starts_with("0001"))
        schedule.start = TRY(about("startTime", parse_local_time(start, schedule.zone)));
    if (is_cron) TRY(check_keys(trigger, "expression startTime timeZone", source));
    schedule.trigger = TRY(is_cron ? about("expression", parse_cron(text_member(trigger, "expression")))
                                   : parse_recurrence(trigger, schedule.start, source));
    return {};
}

Json recurrence_json(const Trigger& trigger, Frequency frequency) {
    Json pattern{{"hours", listed(trigger.hours)}, {"minutes", listed(trigger.minutes)}};
    if (frequency == Frequency::Month) pattern["monthDays"] = listed(trigger.month_days);
    if (frequency == Frequency::Week) {
        for (const auto day : listed(trigger.week_days)) pattern["weekDays"].push_back(week_day_field.word_of(day));
    }
    return {{"frequency", frequency_names[frequency]}, {"interval", trigger.interval}, {"schedule", pattern}};
}

Json schedule_json(const Schedule& schedule) {
    const auto frequency = schedule.trigger.frequency;
    auto trigger =
        frequency ? recurrence_json(schedule.trigger, *frequency) : Json{{"expression", cron_text(schedule.trigger)}};
    trigger["timeZone"] = schedule.zone.azure_name.empty() ? schedule.zone.name : schedule.zone.azure_name;
    if (schedule.start) trigger["startTime"] = local_text(*schedule.start);
    return {{"action", action_name(schedule.action)},
            {"status", schedule.is_enabled ? "Enabled" : "Disabled"},
            {"triggerType", frequency ? "Recurrence" : "Cron"},
            {frequency ? "recurrence" : "cron", trigger}};
}

} // namespace

Result<Schedule> parse_schedule(const Json& entry, Source source) {
    using Names = std::array<std::string_view, 2>;
    if (!entry.is_object()) return wrong("it", entry, "an object");
    TRY(check_keys(entry, "action status triggerType cron recurrence id provisioningStatus", source));
    Schedule schedule{.id = text_member(entry, "id")};
    static constexpr EnumTable<Action> actions{{Action::Start, "Start"}, {Action::Stop, "Stop"}};
    schedule.action = TRY(choice(entry, "action", actions));
    schedule.is_enabled = TRY(choice(entry, "status", Names{"Enabled", "Disabled"}, 0)) == 0;
    const bool has_cron = !member(entry, "cron").is_null();
    const auto evident =
        has_cron == member(entry, "recurrence").is_null() ? std::optional(has_cron ? 0U : 1U) : std::nullopt;
    const bool is_cron = TRY(choice(entry, "triggerType", Names{"Cron", "Recurrence"}, evident)) == 0;
    const auto* const key = is_cron ? "cron" : "recurrence";
    if (!member(entry, key).is_object()) return wrong(key, member(entry, key), "an object");
    TRY(about(key, read_trigger(schedule, member(entry, key), is_cron, source)));
    return schedule;
}

Plan parse_plan(const Json& details) {
    Plan plan{.idle = parse_duration(azure::text_at(details, "idleTimeBeforeShutdown"))};
    if (plan.idle == Seconds{}) plan.idle.reset();
    for (auto entry : azure::list_at(details, "schedules.computeStartStop")) {
        auto schedule = parse_schedule(entry, Source::Azure);
        if (schedule) {
            schedule->has_failed = azure::is_among(text_member(entry, "provisioningStatus"), "Failed");
            plan.schedules.push_back(std::move(*schedule));
        } else if (entry.is_object()) {
            const auto id = text_member(entry, "id");
            for (const auto* own : {"id", "provisioningStatus"}) entry.erase(own);
            plan.unreadable.push_back({azure::json_text(entry), schedule.error().what, id});
        }
    }
    // Azure's order changes from one answer to the next.
    std::ranges::sort(plan.schedules, {}, [](const Schedule& schedule) { return describe(schedule); });
    return plan;
}

Json schedules_json(const Plan& plan) {
    auto entries = Json::array();
    for (const auto& schedule : plan.schedules) entries.push_back(schedule_json(schedule));
    for (const auto& unreadable : plan.unreadable) entries.push_back(azure::parse_json(unreadable.json));
    return {{"computeStartStop", entries}};
}

} // namespace stint::compute
