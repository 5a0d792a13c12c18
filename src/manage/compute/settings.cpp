// stint compute create, and update.
#include "compute/durations.hpp"
#include "compute/requests.hpp"
#include "manage/compute/scaling.hpp"
#include "manage/compute/verbs.hpp"
#include "manage/plan_changes.hpp"
#include "manage/waiting.hpp"

#include "manage/compute/pool_fleet.hpp"
#include <algorithm>

namespace stint::manage {
namespace {

using compute::Scale;

constexpr std::string_view cluster_options = "min-nodes max-nodes nodes spot";
constexpr std::string_view instance_options = "start stop zone";

Result<> refuse_those_of_other_kind(const Arguments& arguments, Kind kind) {
    return kind == Kind::Cluster ? refuse_options(arguments, instance_options, "is for an instance, not a cluster")
                                 : refuse_options(arguments, cluster_options, "is for a cluster, not an instance");
}

Result<Plan> planned(const Plan& plan, const ScheduleOptions& schedules, const Arguments& arguments) {
    auto wanted = TRY(schedules.added_to(plan));
    if (const auto idle = arguments.value("idle"))
        wanted.idle = TRY(about("--idle", compute::parse_idle_shutdown(*idle)));
    return wanted;
}

// All that can be known without Azure.
Result<Compute> wanted_compute(const Arguments& arguments) {
    const auto schedules = TRY(ScheduleOptions::read(arguments));
    const auto type = arguments.value("type").value_or(schedules.empty() ? "cluster" : "instance");
    if (!azure::is_among(type, "cluster AmlCompute instance ComputeInstance"))
        return fail(Fault::Usage, "--type takes cluster or instance");
    Compute wanted{.name = arguments.operands[0],
                   .kind = azure::is_among(type, "cluster AmlCompute") ? Kind::Cluster : Kind::Instance,
                   .size = std::string(trim(arguments.value("size").value_or(""))),
                   .is_spot = arguments.has("spot")};
    TRY(compute::check_new_name(wanted.name));
    TRY(refuse_those_of_other_kind(arguments, wanted.kind));
    if (wanted.kind == Kind::Cluster) {
        const auto least = TRY(count_option(arguments, "min-nodes")).value_or(0);
        wanted.scale = TRY(scaled({0, std::max(1U, least), compute::usual_node_idle_time}, arguments));
    } else {
        wanted.plan = TRY(planned({}, schedules, arguments));
    }
    if (wanted.size.empty()) return fail(Fault::Usage, "give the VM size, as in --size Standard_DS3_v2");
    return wanted;
}

void say_what_it_is(const Compute& wanted, std::string_view verb) {
    const auto price = wanted.hourly ? fmt("at {} an hour", wanted.hourly->text()) : "whose price is not known";
    if (wanted.kind == Kind::Cluster) {
        say(fmt("{} the cluster {}: {}; {}{} {}\n", verb, wanted.name, scale_text(wanted.scale), wanted.size,
                wanted.is_spot ? " (spot)" : "", price));
        return;
    }
    say(fmt("{} the instance {}: {} {}\n", verb, wanted.name, wanted.size, price));
    for (const auto& line : differences({}, wanted.plan)) say(fmt("{}: {}\n", wanted.name, line));
    if (!wanted.plan.idle && !next_stop(wanted.plan, present()))
        remark(fmt("stint: warning: nothing stops {} automatically; see 'stint schedule --help'", wanted.name));
}

Result<int> update_cluster(const Fleet& fleet, const Compute& cluster, const Arguments& arguments) {
    const auto scale = TRY(scaled(cluster.scale, arguments));
    if (scale == cluster.scale) {
        say(fmt("{}: no change\n", cluster.name));
        return 0;
    }
    if (!arguments.has("dry-run")) TRY(set_scale(fleet, cluster.name, scale, arguments));
    say(fmt("{}: {} -> {}\n", cluster.name, scale_text(cluster.scale), scale_text(scale)));
    if (arguments.has("dry-run")) say("This was a dry run: nothing has changed.\n");
    else leaves_it_to_azure(arguments, cluster.name, "updating " + cluster.name);
    return 0;
}

} // namespace

Result<int> create_compute(const Arguments& arguments) {
    const auto place = Place::choose(arguments);
    if (place && !place->has_workspace()) return create_pool(TRY(PoolFleet::at(*place)), arguments);
    TRY(refuse_options(arguments, "multi-node containers",
                       "is for a Batch pool; a workspace's computes need no such option"));
    auto wanted = TRY(wanted_compute(arguments));
    const auto& name = wanted.name;
    auto fleet = TRY(Fleet::at(TRY(place)));
    if (const auto subnet = arguments.value("subnet"))
        wanted.subnet = TRY(compute::subnet_id(*subnet, fleet.address()));
    auto& workspace = *TRY(fleet.discovered());
    wanted.location = workspace.location();
    TRY(check_size(wanted, *TRY(workspace.sizes(wanted.location))));
    fleet.look_up_price(wanted);
    // Last of all, so that nobody has long to make one meanwhile.
    if (const auto held = TRY(fleet.find(name))) {
        return fail(Fault::System, fmt("there is a compute {} already ({}, {})", held->name, held->type, held->state),
                    "change it with 'stint compute update', or delete it first");
    }
    if (arguments.has("dry-run")) {
        say_what_it_is(wanted, "This would create");
        return 0;
    }
    const auto deed = "creating " + name;
    const auto operation = TRY(about(deed, fleet.calls().put(name, creation_body(wanted))));
    say_what_it_is(wanted, "Creating");
    if (leaves_it_to_azure(arguments, name, deed)) return 0;
    const auto made = TRY(await_operation(fleet, name, operation, deed, arguments));
    if (!made) return fail(Fault::System, fmt("Azure says that it has created {}, and does not have it", name));
    for (const auto& error : made->errors) remark("stint: warning: Azure says: " + error);
    if (made->is_in("SetupFailed UserSetupFailed Unusable"))
        return fail(Fault::System, fmt("{} is created, and may cost money, but it is {}", name, made->state));
    if (wanted.kind == Kind::Instance)
        TRY(about(fmt("{} is created, and {}", name, made->state), confirm_plan(fleet, name, wanted.plan, arguments)));
    say(fmt("{} is {}.\n", name, made->state));
    return 0;
}

Result<int> update_compute(const Arguments& arguments) {
    TRY(refuse_options(arguments, "size spot subnet",
                       "cannot change once a compute exists; create another, and delete this one"));
    const auto is_setting = [](const auto& option) {
        return azure::is_among(option.name, "min-nodes max-nodes nodes idle start stop");
    };
    if (std::ranges::none_of(arguments.options, is_setting)) return fail(Fault::Usage, "no change is asked for");
    const auto schedules = TRY(ScheduleOptions::read(arguments));
    const auto place = TRY(Place::choose(arguments));
    if (!place.has_workspace()) return update_pool(TRY(PoolFleet::at(place)), arguments);
    const auto fleet = TRY(Fleet::at(place));
    const auto held = TRY(fleet.get(arguments.operands[0]));
    if (held.kind != Kind::Cluster && held.kind != Kind::Instance)
        return fail(Fault::System, fmt("{} is of the type {}, which has no settings here", held.name, held.type));
    TRY(refuse_those_of_other_kind(arguments, held.kind));
    if (held.kind == Kind::Cluster) return update_cluster(fleet, held, arguments);
    return change_plans(fleet, {held}, arguments,
                        [&](const Compute& instance) { return planned(instance.plan, schedules, arguments); });
}

} // namespace stint::manage
