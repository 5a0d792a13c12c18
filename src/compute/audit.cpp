#include "compute/audit.hpp"

#include "compute/durations.hpp"
#include "compute/firings.hpp"
#include "core/enum_table.hpp"

#include <algorithm>

namespace stint::compute {
namespace {

namespace chrono = std::chrono;

// Azure takes a few minutes to act on a schedule.
constexpr Seconds grace = chrono::minutes(15);
// Beyond the idle time. Few people keep an instance busy for longer without a break.
constexpr Seconds suspicious_uptime = chrono::days(3);
constexpr Seconds long_node_idle_time = chrono::hours(1);
// How far to look for a missed stop, when it is not known since when the instance runs.
constexpr Seconds look_back = chrono::days(366);

std::optional<Finding> audit_cluster(const Compute& cluster) {
    const auto& [least, most, idle] = cluster.scale;
    if (least > 0) {
        return Finding{Waste::IdleNodes, fmt("it never shrinks below {} node(s)", least),
                       cluster.cost_of(least, billing_month)};
    }
    if (cluster.idle_nodes == 0 || idle <= long_node_idle_time) return std::nullopt;
    return Finding{Waste::IdleNodes,
                   fmt("it has {} idle node(s), and keeps each for {}", cluster.idle_nodes,
                       spoken_duration(idle.value_or(Seconds{}))),
                   cluster.cost_of(cluster.idle_nodes, billing_month)};
}

std::string why_nothing_stops(const Plan& plan) {
    if (!plan.unreadable.empty()) return "a schedule cannot be counted on: " + plan.unreadable[0].why;
    const auto stop = std::ranges::find(plan.schedules, Action::Stop, &Schedule::action);
    if (stop == plan.schedules.end()) return "it has no stop schedule and no idle shutdown";
    return "this never fires: " + describe(*stop);
}

std::optional<Finding> audit_instance(const Compute& instance, Moment now) {
    if (instance.is_in("Deleting CreateFailed Failed")) return std::nullopt;
    const auto& plan = instance.plan;
    const auto found = [&](Waste waste, const std::string& what) {
        const auto uptime = uptime_text(instance, now);
        return Finding{waste, uptime.empty() ? what : fmt("{}; {}", what, uptime), instance.cost_of(1, billing_month)};
    };
    // One that was started after its last stop is meant to be on.
    const auto since = instance.running_since.value_or(now - look_back);
    if (const auto last = last_action(plan, since, now);
        instance.nodes != 0 && !instance.is_changing() && last && last->action == Action::Stop) {
        const auto due = last_action(plan, since, now - grace);
        if (due && due->action == Action::Stop)
            return found(Waste::MissedStop, "it should have stopped on " + spoken_time(due->moment, due->zone));
    }
    if (next_stop(plan, now)) return std::nullopt;
    if (!plan.idle) return found(Waste::NoAutomaticStop, why_nothing_stops(plan));
    if (now - instance.running_since.value_or(now) <= *plan.idle + suspicious_uptime) return std::nullopt;
    return found(Waste::IdleShutdownInDoubt, fmt("its idle shutdown of {} has not stopped it, so add a fixed stop "
                                                 "time as a backstop",
                                                 spoken_duration(*plan.idle)));
}

} // namespace

std::string_view waste_name(Waste waste) {
    static constexpr EnumTable<Waste> names{{Waste::NoAutomaticStop, "no-automatic-stop"},
                                            {Waste::MissedStop, "should-be-stopped"},
                                            {Waste::IdleShutdownInDoubt, "never-idle"},
                                            {Waste::IdleNodes, "idle-nodes"}};
    return names[waste];
}

std::optional<Finding> audit(const Compute& compute, Moment now) {
    if (compute.kind == Kind::Cluster) return audit_cluster(compute);
    return compute.kind == Kind::Instance ? audit_instance(compute, now) : std::nullopt;
}

std::string uptime_text(const Compute& instance, Moment now) {
    if (!instance.running_since) return {};
    const auto uptime = std::max(Seconds{}, now - *instance.running_since);
    const auto cost = instance.cost_of(1, uptime);
    const Seconds rough =
        uptime > chrono::days(1) ? chrono::floor<chrono::hours>(uptime) : chrono::floor<chrono::minutes>(uptime);
    return fmt("up {}{}", spoken_duration(rough), cost ? fmt(", about {} so far", cost->text()) : "");
}

} // namespace stint::compute
