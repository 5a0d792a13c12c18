// Changing instances' schedules and idle shutdown: read, edit, send, and read back.
#pragma once

#include "compute/edits.hpp"
#include "manage/fleet.hpp"

#include <functional>

namespace stint::manage {

using compute::Plan;

// What --start, --stop, --zone and --from ask for. Reading them needs no network, and finds every mistake.
class ScheduleOptions {
public:
    static Result<ScheduleOptions> read(const Arguments& arguments);

    [[nodiscard]] bool empty() const { return schedules_.empty(); }
    // In the zone given, or else the one that the plan's schedules share, or else this machine's.
    [[nodiscard]] Result<std::vector<compute::Schedule>> for_plan(const Plan& plan) const;
    [[nodiscard]] Result<Plan> added_to(const Plan& plan, compute::Replace replace = compute::Replace::Covered) const;

private:
    std::vector<compute::Schedule> schedules_;
    std::optional<compute::Zone> zone_;
    std::optional<std::string> from_;
};

// A line for each difference.
Words differences(const Plan& before, const Plan& after);
// Fails unless Azure comes to show this plan.
Result<> confirm_plan(const Fleet& fleet, const std::string& name, const Plan& wanted, const Arguments& arguments);
// Sends what differs, and confirms it.
Result<> set_plan(const Fleet& fleet, const Compute& instance, const Plan& wanted, const Arguments& arguments);

using Edit = std::function<Result<Plan>(const Compute& instance)>;
// Edits the instances named, or with --all every one, and says what changed. Honours --dry-run.
Result<int> change_plans(const Arguments& arguments, const Words& names, const Edit& edit);
Result<int> change_plans(const Fleet& fleet, const std::vector<Compute>& instances, const Arguments& arguments,
                         const Edit& edit);

} // namespace stint::manage
