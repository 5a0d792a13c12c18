// stint schedule list, and next.
#include "compute/durations.hpp"
#include "compute/plain_words.hpp"
#include "manage/plan_changes.hpp"
#include "manage/schedule/files.hpp"
#include "manage/schedule/verbs.hpp"
#include "manage/table.hpp"

namespace stint::manage {
namespace {

using Rows = std::vector<std::vector<Json>>;

constexpr std::uint32_t usual_count = 10;
constexpr std::uint32_t most_count = 100'000;
constexpr std::size_t short_id = 8;

void add_rows(Rows& rows, const Compute& instance, bool for_people) {
    const auto& plan = instance.plan;
    const auto id_of = [&](const std::string& id) { return for_people ? id.substr(0, short_id) : id; };
    for (const auto& schedule : plan.schedules) {
        const auto* const status = schedule.has_failed ? "Failed" : schedule.is_enabled ? "Enabled" : "Disabled";
        const auto coming = firings(schedule, present(), schedule.is_live() ? 1 : 0);
        rows.push_back({instance.name, id_of(schedule.id), action_name(schedule.action), status,
                        schedule.trigger.frequency ? "Recurrence" : "Cron", when_text(schedule.trigger),
                        schedule.zone.name, coming.empty() ? Json() : Json(zoned_text(coming[0], schedule.zone))});
    }
    for (const auto& unreadable : plan.unreadable)
        rows.push_back(
            {instance.name, id_of(unreadable.id), nullptr, "Unreadable", nullptr, unreadable.why, nullptr, nullptr});
    if (plan.idle) {
        rows.push_back({instance.name, nullptr, "Stop", "Enabled", "Idle", compute::spoken_duration(*plan.idle),
                        nullptr, nullptr});
    }
}

Result<Plan> plan_to_foresee(const Arguments& arguments) {
    const auto options = TRY(ScheduleOptions::read(arguments));
    const auto file = arguments.value("file");
    const auto instance = arguments.operands.empty() ? "" : arguments.operands[0];
    if (options.empty() == (!file && instance.empty()))
        return fail(Fault::Usage, "give just one of an instance, --cron (or --start and --stop) and --file");
    if (!options.empty()) {
        Plan plan{.schedules = TRY(options.for_plan({}))};
        for (auto& schedule : plan.schedules) schedule.start.reset(); // here --from is a moment, not a start
        return plan;
    }
    if (file) return TRY(ScheduleFile::read(*file, arguments)).plan_for(instance, present());
    return TRY(TRY(Fleet::open(arguments)).instance(instance)).plan;
}

} // namespace

Result<int> list_schedules(const Arguments& arguments) {
    Rows rows;
    for (const auto& instance : TRY(TRY(Fleet::open(arguments)).instances(arguments.operands)))
        add_rows(rows, instance, format_of(arguments) == "table");
    say(TRY(format_table(format_of(arguments),
                         {"instance", "id", "action", "status", "trigger", "when", "zone", "next"}, rows)));
    return 0;
}

Result<int> list_next_actions(const Arguments& arguments) {
    const auto count = TRY(count_option(arguments, "count")).value_or(usual_count);
    if (count == 0 || count > most_count) return fail(Fault::Input, fmt("--count must be from 1 to {}", most_count));
    const auto plan = TRY(plan_to_foresee(arguments));
    // With an instance or a file, --zone only chooses the clocks that times are read and shown by.
    const auto named = arguments.value("zone");
    const auto zone =
        named || plan.schedules.empty() ? TRY(compute::find_zone(named.value_or("UTC"))) : plan.schedules[0].zone;
    const auto from = arguments.value("from").value_or("now");
    Rows rows;
    for (const auto& [moment, action, own_zone] :
         coming_actions(plan, from == "now" ? present() : TRY(parse_moment(from, zone)), count)) {
        const auto& shown = named ? zone : own_zone;
        rows.push_back({action_name(action), zoned_text(moment, shown), compute::utc_text(moment), shown.name});
    }
    say(TRY(format_table(format_of(arguments), {"action", "local", "utc", "zone"}, rows)));
    for (const auto& unreadable : plan.unreadable) remark("stint: warning: a schedule is left out: " + unreadable.why);
    return 0;
}

} // namespace stint::manage
