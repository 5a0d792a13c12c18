// Changes to an instance's schedules. Azure replaces the whole list, so each gives the whole new plan.
#pragma once

#include "compute/firings.hpp"

namespace stint::compute {

// Which schedules of the same action give way to a new one.
enum class Replace : std::uint8_t { Covered, All, None }; // Covered: those that fire on no other days

// One that is there already stays as it is, with any stop that was skipped. Others with no start begin now, so
// that the audit can tell a stop that was missed from one that was not yet scheduled.
Result<Plan> with_schedules(Plan plan, const std::vector<Schedule>& added, Replace replace, Moment now);
// Of the same action, and on at least one day.
bool overlaps(const Schedule& left, const Schedule& right);

// Empty parts match anything.
struct Selection {
    std::vector<Action> actions;
    std::vector<Trigger> triggers;
    Words ids; // or their beginnings
};
// These fail with Fault::Missing if there is nothing to act on.
Result<Plan> without_schedules(Plan plan, const Selection& selection);
Result<Plan> with_status(Plan plan, const Selection& selection, bool is_enabled);
// Azure cannot leave out one firing, so the schedules that have it are made to start after it.
Result<Plan> without_next_stop(Plan plan, Moment now);

// Undoes that for the last stop that was skipped, if it is still to come.
Result<Plan> with_skipped_stop(Plan plan, Moment now);

} // namespace stint::compute
