// When schedules fire. Across a change of the clocks the rules are those of Debian's cron: a time that is jumped
// over fires at the jump, and one that comes twice fires the first time. A schedule for every hour, or for every
// minute of one, just follows the clock.
#pragma once

#include "compute/schedule.hpp"

namespace stint::compute {

// The first `count` after a moment, whether or not the schedule is enabled.
std::vector<Moment> firings(const Schedule& schedule, Moment after, std::size_t count);
// Leaves out the interval and the start.
bool names_day(const Trigger& trigger, std::chrono::local_days day);

struct Firing {
    Moment moment;
    Action action = Action::Stop;
    Zone zone;
};

// These go by the schedules that are live.
std::vector<Firing> coming_actions(const Plan& plan, Moment after, std::size_t count);
std::optional<Firing> next_stop(const Plan& plan, Moment after);
// The latest after `since` and not after `until`.
std::optional<Firing> last_action(const Plan& plan, Moment since, Moment until);

// The last firing before `moment`, had the schedule started earlier and kept its step.
std::optional<Moment> firing_before(Schedule schedule, Moment moment);

} // namespace stint::compute
