// stint schedule add, remove, enable, disable, skip and idle.
#include "compute/durations.hpp"
#include "compute/plain_words.hpp"
#include "manage/plan_changes.hpp"
#include "manage/schedule/verbs.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using compute::Selection;

Result<int> change_selected(const Arguments& arguments,
                            const std::function<Result<Plan>(const Plan&, const Selection&)>& edit) {
    Selection selection{.ids = arguments.list("id")};
    if (arguments.has("id") && selection.ids.empty()) return fail(Fault::Usage, "--id is empty");
    if (arguments.has("start")) selection.actions.push_back(compute::Action::Start);
    if (arguments.has("stop")) selection.actions.push_back(compute::Action::Stop);
    Words names;
    for (const auto& operand : arguments.operands) {
        // No instance has these in its name, or begins with a digit.
        if (operand.find_first_of(" :*@") == std::string::npos && operand.find_first_of(digits) != 0)
            names.push_back(operand);
        else
            std::ranges::copy(TRY(about(fmt("'{}'", operand), compute::parse_when(operand))),
                              std::back_inserter(selection.triggers));
    }
    return change_plans(arguments, names, [&](const Compute& instance) { return edit(instance.plan, selection); });
}

Result<int> set_status(const Arguments& arguments, bool is_enabled) {
    return change_selected(arguments, [&](const Plan& plan, const Selection& selection) {
        return with_status(plan, selection, is_enabled);
    });
}

} // namespace

Result<int> add_schedules(const Arguments& arguments) {
    using enum compute::Replace;
    const auto schedules = TRY(ScheduleOptions::read(arguments));
    if (schedules.empty()) return fail(Fault::Usage, "give --start or --stop");
    if (arguments.has("keep") && arguments.has("replace"))
        return fail(Fault::Usage, "give --keep or --replace, not both");
    if (arguments.has("zone")) TRY(schedules.added_to({}));
    const auto replace = arguments.has("keep") ? None : arguments.has("replace") ? All : Covered;
    return change_plans(arguments, arguments.operands,
                        [&](const Compute& instance) { return schedules.added_to(instance.plan, replace); });
}

Result<int> remove_schedules(const Arguments& arguments) {
    return change_selected(arguments, compute::without_schedules);
}
Result<int> enable_schedules(const Arguments& arguments) { return set_status(arguments, true); }
Result<int> disable_schedules(const Arguments& arguments) { return set_status(arguments, false); }

Result<int> skip_stop(const Arguments& arguments) {
    return change_plans(arguments, arguments.operands, [&](const Compute& instance) {
        return arguments.has("undo") ? with_skipped_stop(instance.plan, present())
                                     : without_next_stop(instance.plan, present());
    });
}

Result<int> set_idle_shutdown(const Arguments& arguments) {
    auto names = arguments.operands;
    const auto idle = TRY(compute::parse_idle_shutdown(names.back()));
    names.pop_back();
    return change_plans(arguments, names, [&](const Compute& instance) -> Result<Plan> {
        auto plan = instance.plan;
        plan.idle = idle;
        return plan;
    });
}

} // namespace stint::manage
