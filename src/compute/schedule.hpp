#pragma once

#include "compute/trigger.hpp"
#include "compute/zone.hpp"

namespace stint::compute {

enum class Action : std::uint8_t { Start, Stop };
constexpr std::string_view action_name(Action action) { return action == Action::Start ? "Start" : "Stop"; }

struct Schedule {
    Action action = Action::Stop;
    Trigger trigger;
    Zone zone;
    std::optional<LocalTime> start; // nothing fires before it
    bool is_enabled = true;
    std::string id;          // Azure's
    bool has_failed = false; // Azure could not set it up

    [[nodiscard]] bool is_live() const { return is_enabled && !has_failed; }
};

// One that Azure has and we cannot make sense of. It is sent back as it came.
struct UnreadableSchedule {
    std::string json;
    std::string why;
    std::string id;
};

// All that starts and stops an instance by itself.
struct Plan {
    std::vector<Schedule> schedules;
    std::vector<UnreadableSchedule> unreadable;
    std::optional<Seconds> idle;
};

// stop weekdays 20:00 (GMT Standard Time)
std::string describe(const Schedule& schedule);
// Refuses a schedule that never fires, or that could be read in two ways.
Result<> check_meaning(const Schedule& schedule, Moment now);

// Azure's `held` is what was `wanted`. A start that was left open may have been filled in.
bool fulfils(const Schedule& held, const Schedule& wanted);
// Likewise for whole lists, in any order.
bool has_schedules_of(const Plan& held, const Plan& wanted);

} // namespace stint::compute
