#include "compute/edits.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

namespace chrono = std::chrono;

// Azure documents four schedules, and it is not known whether a start and a stop count as one.
constexpr std::ptrdiff_t most_of_an_action = 4;

// Dates and days of the week repeat every 28 years.
template <class Test> bool on_any_day(Test test) {
    for (chrono::local_days day(chrono::year(2000) / 1 / 1); day < chrono::local_days(chrono::year(2028) / 1 / 1);
         ++day) {
        if (test(day)) return true;
    }
    return false;
}

bool is_covered(const Schedule& old, const std::vector<Schedule>& added) {
    return !on_any_day([&](chrono::local_days day) {
        return names_day(old.trigger, day) && std::ranges::none_of(added, [&](const Schedule& schedule) {
                   return schedule.action == old.action && names_day(schedule.trigger, day);
               });
    });
}

bool has_id(const Selection& selection, const std::string& id) {
    return selection.ids.empty() ||
           std::ranges::any_of(selection.ids, [&](const std::string& start) { return abbreviates(start, id); });
}

// Whether as cron or as a recurrence.
bool has_same_times(Trigger left, const Trigger& right) {
    if (left.interval == 1) left.frequency = right.frequency;
    return left == right;
}

bool is_selected(const Selection& selection, const Schedule& schedule) {
    const auto fits = [&](const Trigger& trigger) { return has_same_times(trigger, schedule.trigger); };
    return (selection.actions.empty() || std::ranges::contains(selection.actions, schedule.action)) &&
           (selection.triggers.empty() || std::ranges::any_of(selection.triggers, fits)) &&
           has_id(selection, schedule.id);
}

std::unexpected<Error> none_selected() { return fail(Fault::Missing, "it has no such schedule"); }

// The interval counts from the start, so that must lie in the same period as the firing that is to come first.
LocalTime start_between(const Schedule& schedule, Moment skipped, Moment resumed) {
    const auto just_after = schedule.zone.local(skipped) + chrono::minutes(1);
    const auto first = schedule.zone.local(resumed);
    if (schedule.trigger.interval == 1) return just_after;
    if (schedule.trigger.frequency < Frequency::Day) return first;
    return std::max<LocalTime>(just_after, chrono::floor<chrono::days>(first));
}

} // namespace

bool overlaps(const Schedule& left, const Schedule& right) {
    return left.action == right.action && on_any_day([&](chrono::local_days day) {
               return names_day(left.trigger, day) && names_day(right.trigger, day);
           });
}

Result<Plan> with_schedules(Plan plan, const std::vector<Schedule>& added, Replace replace, Moment now) {
    std::vector<Schedule> wanted;
    for (auto schedule : added) {
        TRY(check_azure_has(schedule.zone, now));
        const auto is_it = [&](const Schedule& other) { return fulfils(other, schedule); };
        if (std::ranges::any_of(wanted, is_it)) continue;
        const auto held = std::ranges::find_if(plan.schedules, is_it);
        if (!schedule.start) schedule.start = chrono::floor<chrono::minutes>(schedule.zone.local(now));
        wanted.push_back(held == plan.schedules.end() ? schedule : *held);
    }
    std::erase_if(plan.schedules, [&](const Schedule& old) {
        const auto is_twin = [&](const Schedule& schedule) {
            return schedule.action == old.action && schedule.trigger == old.trigger &&
                   schedule.zone.azure_name == old.zone.azure_name;
        };
        return std::ranges::any_of(added, is_twin) ||
               (std::ranges::contains(added, old.action, &Schedule::action) &&
                (replace == Replace::All || (replace == Replace::Covered && is_covered(old, added))));
    });
    plan.schedules.insert(plan.schedules.end(), wanted.begin(), wanted.end());
    for (const auto& schedule : added) {
        const auto count = std::ranges::count(plan.schedules, schedule.action, &Schedule::action);
        if (count > most_of_an_action) {
            return fail(Fault::Input, fmt("that makes {} {} schedules, and Azure allows {}", count,
                                          lowercase(action_name(schedule.action)), most_of_an_action));
        }
    }
    return plan;
}

Result<Plan> without_schedules(Plan plan, const Selection& selection) {
    auto removed = std::erase_if(plan.schedules, [&](const Schedule& one) { return is_selected(selection, one); });
    if (selection.actions.empty() && selection.triggers.empty())
        removed += std::erase_if(plan.unreadable, [&](const auto& one) { return has_id(selection, one.id); });
    if (removed == 0) return none_selected();
    return plan;
}

Result<Plan> with_status(Plan plan, const Selection& selection, bool is_enabled) {
    bool found = false;
    for (auto& schedule : plan.schedules) {
        if (!is_selected(selection, schedule)) continue;
        schedule.is_enabled = is_enabled;
        found = true;
    }
    if (!found) return none_selected();
    return plan;
}

Result<Plan> without_next_stop(Plan plan, Moment now) {
    const auto stop = next_stop(plan, now);
    if (!stop) return fail(Fault::Missing, "it has no stop to skip");
    for (auto& schedule : plan.schedules) {
        const auto coming = firings(schedule, now, 2);
        if (!schedule.is_live() || schedule.action != Action::Stop || coming.size() < 2 || coming[0] != stop->moment)
            continue;
        schedule.start = start_between(schedule, coming[0], coming[1]);
        if (firings(schedule, now, 1) != std::vector{coming[1]})
            return fail(Fault::Input, "its next stop is in an hour that comes twice, so Azure cannot skip it alone");
    }
    return plan;
}

Result<Plan> with_skipped_stop(Plan plan, Moment now) {
    // A start lies just where `without_next_stop` puts it, or else the user chose it.
    const auto skipped_by = [&](const Schedule& schedule) -> std::optional<Moment> {
        const auto coming = firings(schedule, now, 1);
        if (!schedule.is_live() || schedule.action != Action::Stop || coming.empty()) return std::nullopt;
        const auto before = firing_before(schedule, coming[0]);
        return before && *before > now && schedule.start == start_between(schedule, *before, coming[0]) ? before
                                                                                                        : std::nullopt;
    };
    std::optional<Moment> last;
    for (const auto& schedule : plan.schedules) last = std::max(last, skipped_by(schedule));
    if (!last) return fail(Fault::Missing, "it has no skipped stop that is still to come");
    for (auto& schedule : plan.schedules) {
        if (skipped_by(schedule) != last) continue;
        const auto earlier = firing_before(schedule, *last);
        schedule.start = earlier ? start_between(schedule, *earlier, *last) : schedule.zone.local(*last);
    }
    return plan;
}

} // namespace stint::compute
