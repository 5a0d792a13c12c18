#include "compute/schedule.hpp"

#include "compute/firings.hpp"
#include "compute/plain_words.hpp"

#include <algorithm>

namespace stint::compute {

std::string describe(const Schedule& schedule) {
    return fmt("{} {} ({}){}", lowercase(action_name(schedule.action)), when_text(schedule.trigger), schedule.zone.name,
               schedule.has_failed   ? ", which Azure failed to set up"
               : schedule.is_enabled ? ""
                                     : ", disabled");
}

Result<> check_meaning(const Schedule& schedule, Moment now) {
    const auto& trigger = schedule.trigger;
    if (trigger.month_days != month_day_field.all() && trigger.week_days != week_day_field.all()) {
        return fail(Fault::Input, "it names both a day of month and a day of week, which means either to Unix cron and "
                                  "both to the NCrontab that Azure cites; make one of them *");
    }
    if (!firings(schedule, now, 1).empty()) return {};
    if (trigger.frequency) return fail(Fault::Input, "it never fires: its interval leads to no time that it names");
    return fail(Fault::Input,
                fmt("it never fires: there is no day of month {} in the month {}",
                    ranges_text(trigger.month_days, month_day_field), ranges_text(trigger.months, month_field)));
}

bool fulfils(const Schedule& held, const Schedule& wanted) {
    return held.action == wanted.action && held.trigger == wanted.trigger && held.is_enabled == wanted.is_enabled &&
           held.zone.azure_name == wanted.zone.azure_name && (!wanted.start || held.start == wanted.start) &&
           (!held.has_failed || wanted.has_failed);
}

bool has_schedules_of(const Plan& held, const Plan& wanted) {
    auto unclaimed = held.schedules;
    for (const auto& schedule : wanted.schedules) {
        const auto match = std::ranges::find_if(unclaimed, [&](const auto& one) { return fulfils(one, schedule); });
        if (match == unclaimed.end()) return false;
        unclaimed.erase(match);
    }
    return unclaimed.empty() && held.unreadable.size() == wanted.unreadable.size();
}

} // namespace stint::compute
