// stint compute start, stop and restart.
#include "manage/compute/power.hpp"

#include "compute/firings.hpp"
#include "core/enum_table.hpp"
#include "manage/compute/verbs.hpp"
#include "manage/occupants.hpp"
#include "manage/waiting.hpp"

namespace stint::manage {
namespace {

using azure::PowerAction;

std::string deed_of(PowerAction action, const std::string& name) {
    static constexpr EnumTable<azure::PowerAction> deeds{{azure::PowerAction::Start, "starting"},
                                                         {azure::PowerAction::Stop, "stopping"},
                                                         {azure::PowerAction::Restart, "restarting"}};
    return fmt("{} {}", deeds[action], name);
}

bool has_arrived(const Compute& instance, PowerAction action) {
    return action == PowerAction::Stop ? instance.is_in("Stopped") : instance.is_running();
}

// Azure refuses a request while another kind is under way. How that one ends does not matter here.
Result<Compute> settled_instance(const Fleet& fleet, PowerAction action, const Arguments& arguments) {
    const auto& name = arguments.operands[0];
    auto instance = TRY(fleet.instance(name));
    if (!instance.is_changing() || instance.is_in(cut(deed_of(action, name), ' ').head)) return instance;
    (void)await_operation(fleet, name, {}, "changing " + name, arguments);
    return fleet.instance(name);
}

Result<> await_no_jobs(const Fleet& fleet, const std::string& name, const Arguments& arguments) {
    for (Patience patience(arguments, std::nullopt);;) {
        const auto jobs = fleet.instance(name).and_then([&](const Compute& instance) {
            return instance.is_in("Stopped Stopping") ? Words{} : occupants(fleet, instance);
        });
        if (!jobs && jobs.error().fault != Fault::Unreachable) return std::unexpected(jobs.error());
        if (jobs && jobs->empty()) return {};
        const auto status = jobs ? fmt("{} has {}", name, occupants_text(*jobs)) : jobs.error().what;
        patience.report(status);
        if (!patience.pause())
            return fail(Fault::System,
                        fmt("gave up waiting after {}, and left it running: {}", patience.elapsed(), status));
    }
}

Result<int> run_power_verb(PowerAction action, const Arguments& arguments) {
    if (arguments.has("force") && arguments.has("when-idle"))
        return fail(Fault::Usage, "give --force or --when-idle, not both");
    const auto fleet = TRY(Fleet::open(arguments));
    if (arguments.has("when-idle")) TRY(await_no_jobs(fleet, arguments.operands[0], arguments));
    const auto instance = TRY(settled_instance(fleet, action, arguments));
    const auto& name = instance.name;
    if (action != PowerAction::Restart && has_arrived(instance, action)) {
        say(fmt("{} is {} already.\n", name, instance.state));
        return 0;
    }
    if (action == PowerAction::Restart && instance.is_in("Stopped"))
        return fail(Fault::System, name + " is Stopped", fmt("use 'stint compute start {}'", name));
    if (action != PowerAction::Start && !arguments.has("force") && !arguments.has("when-idle") &&
        !instance.is_in("Stopping")) {
        TRY(refuse_if_occupied(fleet, instance,
                               action == PowerAction::Stop ? "--when-idle waits for its jobs, and --force stops it now"
                                                           : "--force restarts it all the same"));
    }
    TRY(switch_power(fleet, instance, action, arguments));
    if (leaves_it_to_azure(arguments, name, deed_of(action, name))) return 0;
    say(fmt("{} is {}.\n", name, action == PowerAction::Stop ? "Stopped" : "Running"));
    if (const auto stop = next_stop(instance.plan, present()); stop && action != PowerAction::Stop)
        say(fmt("Its next stop is on {}.\n", spoken_time(stop->moment, stop->zone)));
    return 0;
}

} // namespace

Result<> switch_power(const Fleet& fleet, const Compute& instance, PowerAction action, const Arguments& arguments) {
    const auto& name = instance.name;
    const auto deed = deed_of(action, name);
    const auto operation = fleet.calls().power(name, action);
    if (!operation) {
        const bool is_sure = operation.error().fault != Fault::Unreachable;
        return fail(Fault::System, fmt("{} failed, and it {} still {}: {}", deed, is_sure ? "is" : "may be",
                                       instance.state, operation.error().what));
    }
    if (arguments.has("no-wait")) return {};
    const auto after = TRY(await_operation(fleet, name, *operation, deed, arguments));
    if (after && has_arrived(*after, action)) return {};
    return fail(Fault::System, fmt("Azure has finished {}, and yet it is {}", deed, after ? after->state : "gone"));
}

Result<int> start_instance(const Arguments& arguments) { return run_power_verb(PowerAction::Start, arguments); }
Result<int> stop_instance(const Arguments& arguments) { return run_power_verb(PowerAction::Stop, arguments); }
Result<int> restart_instance(const Arguments& arguments) { return run_power_verb(PowerAction::Restart, arguments); }

} // namespace stint::manage
