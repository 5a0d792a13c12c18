#include "manage/compute/pool_fleet.hpp"

#include "compute/requests.hpp"
#include "manage/compute/scaling.hpp"
#include "manage/occupants.hpp"
#include "manage/waiting.hpp"

namespace stint::manage {
namespace {

constexpr Seconds usual_pool_limit = std::chrono::minutes(30);
constexpr std::uint32_t most_slots = 256;

Result<azure::PoolScale> rescaled(azure::PoolScale scale, const Arguments& arguments) {
    TRY(refuse_options(arguments, "start stop zone", "is for an instance, not a pool"));
    const auto wanted = TRY(scaled({scale.least, scale.most, scale.idle}, arguments));
    std::tie(scale.least, scale.most, scale.idle) =
        std::tuple(wanted.least, wanted.most, wanted.idle.value_or(scale.idle));
    if (scale.idle < std::chrono::minutes(1))
        return fail(Fault::Input, "--idle is at least 1m for a pool, since Batch counts its tasks only twice a minute");
    return scale;
}

Result<Json> pool_body(const PoolFleet& fleet, const MachineKind& machine, const azure::PoolScale& scale,
                       const Arguments& arguments) {
    const bool joins_nodes = arguments.has("multi-node");
    auto configuration = TRY(fleet.calls().usual_image());
    if (arguments.has("containers")) configuration["containerConfiguration"] = {{"type", "dockerCompatible"}};
    Json body{{"id", arguments.operands[0]},
              {"vmSize", machine.name},
              {"virtualMachineConfiguration", configuration},
              {"taskSlotsPerNode", joins_nodes ? 1 : std::min(machine.cpus, most_slots)},
              {"taskSchedulingPolicy", {{"nodeFillType", "pack"}}}, // so that whole nodes fall idle, and go
              {"enableInterNodeCommunication", joins_nodes},
              {"enableAutoScale", true},
              {"autoScaleFormula", scale.formula()},
              {"autoScaleEvaluationInterval", azure::Pools::evaluation_interval}};
    if (const auto subnet = arguments.value("subnet")) {
        const auto parts = split_list(fleet.id, "/");
        const auto subnet_id = TRY(compute::subnet_id(*subnet, {parts.at(1), parts.at(3)}));
        body["networkConfiguration"] = {{"subnetId", subnet_id}};
    }
    return body;
}

} // namespace

Result<PoolFleet> PoolFleet::at(const Place& place) {
    PoolFleet fleet{std::make_shared<azure::Batch>(TRY(azure::Session::begin(place.address.cloud, place.identity))),
                    azure::batch_account_id(place.address)};
    fleet.account = TRY(fleet.batch->account(fleet.id));
    fleet.sizes = TRY(fleet.batch->sizes(fleet.id, fleet.account.location));
    return fleet;
}

Result<Json> PoolFleet::record(const std::string& name) const {
    auto found = TRY(calls().find(name));
    if (found.is_null())
        return fail(Fault::System, fmt("the Batch account has no pool '{}'", name), "see 'stint compute list'");
    return found;
}

Compute PoolFleet::describe(const Json& record) const {
    const auto machine = azure::parse_pool(record, {}, *sizes).machine;
    const auto target =
        azure::count_at(record, "targetDedicatedNodes") + azure::count_at(record, "targetLowPriorityNodes");
    const auto own = azure::PoolScale::parse(azure::text_at(record, "autoScaleFormula"));
    Compute pool{
        .name = azure::text_at(record, "id"),
        .kind = Kind::Cluster,
        .type = "pool",
        .location = account.location,
        .state = azure::text_at(record, azure::text_at(record, "state") == "active" ? "allocationState" : "state"),
        .size = machine.name,
        .is_spot = machine.is_spot,
        .subnet = azure::text_at(record, "networkConfiguration.subnetId"),
        .hourly = machine.hourly,
        .nodes = azure::count_at(record, "currentDedicatedNodes") + azure::count_at(record, "currentLowPriorityNodes"),
        .scale = own ? compute::Scale{own->least, own->most, own->idle} : compute::Scale{target, target}};
    for (const auto& error : azure::list_at(record, "resizeErrors"))
        pool.errors.push_back(azure::text_at(error, "message"));
    if (const auto error = azure::text_at(record, "autoScaleRun.error.message"); !error.empty())
        pool.errors.push_back(error);
    return pool;
}

Result<int> create_pool(const PoolFleet& fleet, const Arguments& arguments) {
    const auto& name = arguments.operands[0];
    if (name.empty() || name.size() > 64 ||
        lowercase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
        return fail(Fault::Input, fmt("'{}' cannot name a pool: use up to 64 letters, digits, - and _", name));
    if (!azure::is_among(arguments.value("type").value_or("pool"), "pool cluster"))
        return fail(Fault::Usage, "a Batch account has only pools");
    if (arguments.has("multi-node") && arguments.has("containers"))
        return fail(Fault::Usage, "a job on several nodes of a pool cannot be in a container");
    Compute wanted{.name = name,
                   .location = fleet.account.location,
                   .size = std::string(trim(arguments.value("size").value_or("")))};
    if (wanted.size.empty()) return fail(Fault::Usage, "give the VM size, as in --size Standard_DS3_v2");
    TRY(check_size(wanted, *fleet.sizes));
    const auto machine = azure::kind_of(wanted.size, arguments.has("spot"), *fleet.sizes);
    const auto least = TRY(count_option(arguments, "min-nodes")).value_or(0);
    const auto scale = TRY(rescaled({.most = std::max(1U, least), .is_spot = machine.is_spot}, arguments));
    const auto body = TRY(pool_body(fleet, machine, scale, arguments));
    if (!TRY(fleet.calls().find(name)).is_null())
        return fail(Fault::System, fmt("there is a pool {} already", name),
                    "change it with 'stint compute update', or delete it first");
    if (!arguments.has("dry-run")) TRY(about("creating " + name, fleet.calls().add(body)));
    say(fmt("{} the pool {}: {}; {}{} {}\n", arguments.has("dry-run") ? "This would create" : "Created", name,
            scale_text({scale.least, scale.most, scale.idle}), machine.name, machine.is_spot ? " (spot)" : "",
            machine.hourly ? fmt("at {} an hour", machine.hourly->text()) : "whose price is not known"));
    return 0;
}

Result<int> update_pool(const PoolFleet& fleet, const Arguments& arguments) {
    const auto& name = arguments.operands[0];
    for (Patience patience(arguments, usual_pool_limit);;) {
        const auto held = azure::PoolScale::parse(azure::text_at(TRY(fleet.record(name)), "autoScaleFormula"));
        if (!held)
            return fail(Fault::System, fmt("stint did not make the way that {} is scaled, and leaves it alone", name),
                        "make another pool with 'stint compute create'");
        const auto scale = TRY(rescaled(*held, arguments));
        if (scale.formula() == held->formula()) {
            say(fmt("{}: no change\n", name));
            return 0;
        }
        const auto set = arguments.has("dry-run") ? Result<>() : fleet.calls().set_scale(name, scale);
        if (set) {
            say(fmt("{}: {} -> {}\n", name, scale_text({held->least, held->most, held->idle}),
                    scale_text({scale.least, scale.most, scale.idle})));
            if (arguments.has("dry-run")) say("This was a dry run: nothing has changed.\n");
            return 0;
        }
        if (set.error().fault != Fault::Busy || arguments.has("no-wait") || !patience.pause())
            return std::unexpected(set.error());
        patience.report(name + " is being resized");
    }
}

Result<int> delete_pool(const PoolFleet& fleet, const Arguments& arguments) {
    const auto name = azure::text_at(TRY(fleet.record(arguments.operands[0])), "id");
    if (const auto jobs = arguments.has("force") ? Words{} : TRY(fleet.calls().active_jobs(name)); !jobs.empty())
        return fail(Fault::System, fmt("{} has {}", name, occupants_text(jobs)), "--force deletes it all the same");
    if (!arguments.has("yes") &&
        !agrees(fmt("Delete the pool {} of the Batch account {}?", name, fleet.id.substr(fleet.id.rfind('/') + 1))))
        return fail(Fault::System, name + " is not deleted", "answer y, or give --yes");
    TRY(about("deleting " + name, fleet.calls().remove(name)));
    if (leaves_it_to_azure(arguments, name, "deleting " + name)) return 0;
    for (Patience patience(arguments, usual_pool_limit); !TRY(fleet.calls().find(name)).is_null();) {
        patience.report(name + " is being deleted");
        if (!patience.pause())
            return fail(Fault::System, "gave up waiting after " + patience.elapsed(), "Azure goes on deleting " + name);
    }
    say(name + " is deleted.\n");
    return 0;
}

} // namespace stint::manage
