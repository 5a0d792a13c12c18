#include "manage/plan_changes.hpp"

#include "compute/durations.hpp"
#include "compute/plain_words.hpp"
#include "compute/schedule_json.hpp"
#include "manage/waiting.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using compute::Schedule;

// For a change to show in what Azure reports.
constexpr Seconds read_back_limit{15};

std::string idle_text(std::optional<Seconds> idle) { return idle ? compute::spoken_duration(*idle) : "off"; }

bool is_among(const Schedule& schedule, const Plan& plan) {
    return std::ranges::any_of(plan.schedules, [&](const Schedule& other) { return fulfils(other, schedule); });
}

// What the user may not have meant.
Words cautions(const Plan& before, const Plan& after) {
    Words lines;
    for (const auto& old : before.schedules) {
        const auto is_rival = [&](const Schedule& added) {
            return added.is_enabled && added.trigger != old.trigger && overlaps(old, added) &&
                   !std::ranges::contains(before.schedules, added.trigger, &Schedule::trigger);
        };
        if (old.is_enabled && is_among(old, after) && std::ranges::any_of(after.schedules, is_rival))
            lines.push_back(fmt("{} stays, and fires on some of the same days", describe(old)));
    }
    if (after.idle && after.idle != before.idle) {
        lines.emplace_back(
            "Azure's idle timer sees notebooks, their terminals, VS Code and Azure ML jobs, but not SSH, "
            "tmux or jobs of the cluster local");
    }
    const auto stop = compute::next_stop(after, present());
    if (stop) lines.push_back("the next stop is on " + spoken_time(stop->moment, stop->zone));
    else if (!after.idle) lines.emplace_back("nothing stops it automatically");
    return lines;
}

} // namespace

Result<ScheduleOptions> ScheduleOptions::read(const Arguments& arguments) {
    ScheduleOptions options;
    if (const auto zone = arguments.value("zone")) options.zone_ = TRY(about("--zone", compute::find_zone(*zone)));
    options.from_ = arguments.value("from");
    for (const auto& option : arguments.options) {
        if (!option.value || !azure::is_among(option.name, "start stop cron")) continue;
        const auto subject = fmt("--{} '{}'", option.name, *option.value);
        for (const auto& trigger : TRY(about(subject, compute::parse_when(*option.value)))) {
            const auto zone = TRY(compute::find_zone("UTC"));
            const Schedule schedule{.action = option.name == "start" ? compute::Action::Start : compute::Action::Stop,
                                    .trigger = trigger,
                                    .zone = zone};
            TRY(about(subject, check_meaning(schedule, present())));
            options.schedules_.push_back(schedule);
        }
    }
    if (options.from_ && options.from_ != "now")
        TRY(about("--from", compute::parse_moment(*options.from_, TRY(compute::find_zone("UTC")))));
    return options;
}

Result<std::vector<Schedule>> ScheduleOptions::for_plan(const Plan& plan) const {
    auto schedules = schedules_;
    const auto& held = plan.schedules;
    const bool shares_zone = !held.empty() && std::ranges::all_of(held, [&](const Schedule& schedule) {
        return schedule.zone.name == held[0].zone.name;
    });
    for (auto& schedule : schedules) {
        schedule.zone = zone_         ? *zone_
                        : shares_zone ? held[0].zone
                                      : TRY(compute::machine_zone(os::variable("TZ").value_or("")));
        if (from_ && from_ != "now") schedule.start = TRY(compute::parse_local_time(*from_, schedule.zone));
    }
    return schedules;
}

Result<Plan> ScheduleOptions::added_to(const Plan& plan, compute::Replace replace) const {
    return with_schedules(plan, TRY(for_plan(plan)), replace, present());
}

Words differences(const Plan& before, const Plan& after) {
    Words lines;
    const auto put_off = [](const Schedule& schedule) {
        const bool is_later = schedule.start && schedule.zone.moment(*schedule.start) > present();
        return describe(schedule) + (is_later ? ", from " + compute::local_text(*schedule.start) : "");
    };
    for (const auto& schedule : before.schedules) {
        if (!is_among(schedule, after)) lines.push_back("- " + put_off(schedule));
    }
    for (const auto& unreadable : before.unreadable) {
        if (!std::ranges::contains(after.unreadable, unreadable.json, &compute::UnreadableSchedule::json))
            lines.push_back("- " + unreadable.json);
    }
    for (const auto& schedule : after.schedules) {
        if (!is_among(schedule, before)) lines.push_back("+ " + put_off(schedule));
    }
    if (lines.empty() && !has_schedules_of(before, after)) lines.emplace_back("- a second copy of a schedule");
    if (before.idle != after.idle)
        lines.push_back(fmt("idle shutdown {} -> {}", idle_text(before.idle), idle_text(after.idle)));
    return lines;
}

Result<> confirm_plan(const Fleet& fleet, const std::string& name, const Plan& wanted, const Arguments& arguments) {
    for (Patience patience(arguments, read_back_limit);;) {
        const auto held = TRY(about("the change was sent, but cannot be read back", fleet.get(name))).plan;
        if (has_schedules_of(held, wanted) && held.idle == wanted.idle) return {};
        if (patience.pause()) continue;
        auto lacking = differences(held, wanted);
        for (const auto& unreadable : held.unreadable) lacking.push_back(unreadable.why);
        return fail(Fault::System, fmt("Azure accepted the change but ignored it; after {} this is still to do:\n  {}",
                                       patience.elapsed(), join(lacking, "\n  ")));
    }
}

Result<> set_plan(const Fleet& fleet, const Compute& instance, const Plan& wanted, const Arguments& arguments) {
    if (!has_schedules_of(instance.plan, wanted))
        TRY(fleet.calls().set_schedules(instance.name, schedules_json(wanted)));
    if (instance.plan.idle != wanted.idle) {
        const auto idle = wanted.idle ? Json(compute::iso_duration(*wanted.idle)) : Json();
        TRY(about("its idle shutdown", fleet.calls().set_idle_shutdown(instance.name, idle)));
    }
    return confirm_plan(fleet, instance.name, wanted, arguments);
}

Result<int> change_plans(const Arguments& arguments, const Words& names, const Edit& edit) {
    if (names.empty() != arguments.has("all")) return fail(Fault::Usage, "name the instances, or else give --all");
    const auto fleet = TRY(Fleet::open(arguments));
    return change_plans(fleet, TRY(fleet.instances(names)), arguments, edit);
}

Result<int> change_plans(const Fleet& fleet, const std::vector<Compute>& instances, const Arguments& arguments,
                         const Edit& edit) {
    std::vector<Result<Plan>> plans;
    for (const auto& instance : instances) {
        plans.push_back(edit(instance));
        if (!arguments.has("all")) TRY(about(instance.name, plans.back()));
    }
    const bool is_dry = arguments.has("dry-run");
    std::vector<Result<>> outcomes(instances.size());
    (void)os::in_parallel(instances.size(), [&](std::size_t at) -> Result<> {
        if (plans[at] && !is_dry && !differences(instances[at].plan, *plans[at]).empty())
            outcomes[at] = set_plan(fleet, instances[at], *plans[at], arguments);
        return {};
    });
    Words failures;
    for (std::size_t at = 0; at < instances.size(); ++at) {
        const auto& [instance, plan] = std::tie(instances[at], plans[at]);
        if (!plan && plan.error().fault == Fault::Missing) {
            say(fmt("{}: no change: {}\n", instance.name, plan.error().what));
        } else if (!plan || !outcomes[at]) {
            failures.push_back(fmt("{}: {}", instance.name, (plan ? outcomes[at].error() : plan.error()).what));
        } else {
            auto lines = differences(instance.plan, *plan);
            if (lines.empty()) lines.emplace_back("no change");
            std::ranges::move(cautions(instance.plan, *plan), std::back_inserter(lines));
            for (const auto& line : lines) say(fmt("{}: {}\n", instance.name, line));
        }
    }
    if (instances.empty()) say("The workspace has no compute instance.\n");
    if (is_dry) say("This was a dry run: nothing has changed.\n");
    if (!failures.empty()) return fail(Fault::System, join(failures, "\n"));
    return 0;
}

} // namespace stint::manage
