#include "compute/firings.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

namespace chrono = std::chrono;
using Day = chrono::local_days;

// 29 February falls on a given day of the week at least once in 40 years.
constexpr chrono::days horizon{41 * 366};

Day day_of(LocalTime time) { return chrono::floor<chrono::days>(time); }

// Counts from 1970. Weeks begin on Sunday.
std::int64_t period_number(Frequency frequency, LocalTime time) {
    const auto day = day_of(time);
    const chrono::year_month_day date(day);
    switch (frequency) {
    case Frequency::Minute: return chrono::floor<chrono::minutes>(time).time_since_epoch().count();
    case Frequency::Hour: return chrono::floor<chrono::hours>(time).time_since_epoch().count();
    case Frequency::Day: return day.time_since_epoch().count();
    case Frequency::Week: return (day.time_since_epoch().count() + chrono::Thursday.c_encoding()) / 7;
    case Frequency::Month: break;
    }
    return (std::int64_t{static_cast<int>(date.year())} * 12) + static_cast<unsigned>(date.month());
}

// In order. `origin` stands in for the start of a schedule that has none.
std::vector<Moment> firings_on(const Schedule& schedule, Day day, LocalTime origin) {
    const auto& trigger = schedule.trigger;
    const auto frequency = trigger.frequency.value_or(Frequency::Day);
    const auto is_in_step = [&](LocalTime time) {
        const auto periods = period_number(frequency, time) - period_number(frequency, schedule.start.value_or(origin));
        return periods % trigger.interval == 0;
    };
    std::vector<Moment> moments;
    if (!names_day(trigger, day) || (frequency >= Frequency::Day && !is_in_step(day))) return moments;
    const bool follows_clock = trigger.hours == hour_field.all() || trigger.minutes == minute_field.all();
    const auto minutes = listed(trigger.minutes);
    for (const auto hour : listed(trigger.hours)) {
        for (const auto minute : minutes) {
            const LocalTime time = day + chrono::hours(hour) + chrono::minutes(minute);
            if (time < schedule.start || !is_in_step(time)) continue;
            const auto clocks = schedule.zone.rules->get_info(time);
            if (clocks.result == chrono::local_info::nonexistent) {
                if (!follows_clock) moments.push_back(clocks.first.end);
                continue;
            }
            moments.emplace_back(time.time_since_epoch() - clocks.first.offset);
            if (clocks.result == chrono::local_info::ambiguous && follows_clock)
                moments.emplace_back(time.time_since_epoch() - clocks.second.offset);
        }
    }
    std::ranges::sort(moments);
    return moments;
}

std::optional<Moment> last_firing(const Schedule& schedule, Moment since, Moment until) {
    const auto origin = schedule.zone.local(since);
    const auto first_day = day_of(std::max(origin, schedule.start.value_or(origin))) - chrono::days(1);
    for (auto day = day_of(schedule.zone.local(until)); day >= first_day; --day) {
        const auto moments = firings_on(schedule, day, origin);
        const auto later = std::ranges::upper_bound(moments, until);
        if (later != moments.begin()) return *(later - 1) > since ? std::optional(*(later - 1)) : std::nullopt;
    }
    return std::nullopt;
}

} // namespace

bool names_day(const Trigger& trigger, Day day) {
    const chrono::year_month_day date(day);
    return trigger.months[static_cast<unsigned>(date.month())] &&
           trigger.month_days[static_cast<unsigned>(date.day())] &&
           trigger.week_days[chrono::weekday(day).c_encoding()];
}

std::vector<Moment> firings(const Schedule& schedule, Moment after, std::size_t count) {
    const auto origin = schedule.zone.local(after);
    std::vector<Moment> found;
    // From the day before, whose last hour may have been jumped over.
    auto day = day_of(std::max(origin, schedule.start.value_or(origin))) - chrono::days(1);
    const Day end_of_time(chrono::year(9999) / 12 / 31);
    for (auto last_day = day + horizon; day < last_day && found.size() < count; ++day) {
        for (const auto moment : firings_on(schedule, day, origin)) {
            if (moment <= after || found.size() == count) continue;
            found.push_back(after = moment);
            last_day = std::min(day + horizon, end_of_time);
        }
    }
    return found;
}

std::vector<Firing> coming_actions(const Plan& plan, Moment after, std::size_t count) {
    std::vector<Firing> all;
    for (const auto& schedule : plan.schedules) {
        if (!schedule.is_live()) continue;
        for (const auto moment : firings(schedule, after, count))
            all.push_back({moment, schedule.action, schedule.zone});
    }
    const auto key = [](const Firing& firing) { return std::pair(firing.moment, firing.action); };
    std::ranges::stable_sort(all, {}, key);
    all.erase(std::ranges::unique(all, {}, key).begin(), all.end());
    all.resize(std::min(all.size(), count));
    return all;
}

std::optional<Firing> next_stop(const Plan& plan, Moment after) {
    Plan stops{.schedules = plan.schedules};
    std::erase_if(stops.schedules, [](const Schedule& schedule) { return schedule.action != Action::Stop; });
    const auto coming = coming_actions(stops, after, 1);
    return coming.empty() ? std::nullopt : std::optional(coming[0]);
}

std::optional<Firing> last_action(const Plan& plan, Moment since, Moment until) {
    std::optional<Firing> latest;
    for (const auto& schedule : plan.schedules) {
        const auto moment = schedule.is_live() ? last_firing(schedule, since, until) : std::nullopt;
        if (moment && (!latest || *moment > latest->moment)) latest = Firing{*moment, schedule.action, schedule.zone};
    }
    return latest;
}

std::optional<Moment> firing_before(Schedule schedule, Moment moment) {
    const auto local = schedule.zone.local(moment);
    const auto origin = std::exchange(schedule.start, std::nullopt).value_or(local);
    for (auto day = day_of(local); day > day_of(local) - horizon; --day) {
        const auto moments = firings_on(schedule, day, origin);
        if (const auto later = std::ranges::lower_bound(moments, moment); later != moments.begin()) return *(later - 1);
    }
    return std::nullopt;
}

} // namespace stint::compute
