#include "manage/workspace_creation.hpp"

#include "compute/durations.hpp"
#include "compute/requests.hpp"
#include "manage/compute/scaling.hpp"
#include "manage/waiting.hpp"

namespace stint::manage {
namespace {

constexpr Seconds usual_step_limit = std::chrono::minutes(30);
constexpr std::string_view provider_version = "2022-09-01";

std::string state_of(const Json& record) { return azure::text_at(record, "properties.provisioningState"); }

// A role has no state.
bool is_made(const Json& record) {
    return record.is_object() && (state_of(record).empty() || azure::is_among(state_of(record), "Succeeded"));
}

bool has_failed(std::string_view state) { return azure::is_among(state, "Failed Canceled"); }

// An outage only makes it longer.
Result<> await(const std::string& status, const Arguments& arguments, const std::function<Result<bool>()>& is_done) {
    for (Patience patience(arguments, usual_step_limit);;) {
        const auto done = is_done();
        if (!done && done.error().fault != Fault::Unreachable) return std::unexpected(done.error());
        if (done.value_or(false)) return {};
        patience.report(done ? status : done.error().what);
        if (!patience.pause())
            return fail(Fault::System, fmt("gave up waiting after {}: {}", patience.elapsed(), status));
    }
}

Result<> make_compute(const Fleet& fleet, const Compute& wanted, const Arguments& arguments) {
    const auto deed = "creating " + wanted.name;
    azure::Operation operation;
    if (wanted.provisioning.empty() || has_failed(wanted.provisioning))
        operation = TRY(about(deed, fleet.calls().put(wanted.name, creation_body(wanted))));
    if (!TRY(await_operation(fleet, wanted.name, operation, deed, arguments)))
        return fail(Fault::System, fmt("Azure says that it has created {}, and does not have it", wanted.name));
    say(fmt("made the {} {}\n", wanted.kind == Kind::Cluster ? "cluster" : "instance", wanted.name));
    return {};
}

// Otherwise the first job could be refused.
Result<> await_storage_role(const Fleet& fleet, const Arguments& arguments) {
    return await("your role on the storage account has no effect yet", arguments, [&]() -> Result<bool> {
        const auto listed = TRY(TRY(fleet.discovered())->storage())->list("stint/doctor/");
        if (!listed && listed.error().http_status != azure::forbidden) return std::unexpected(listed.error());
        return listed.has_value();
    });
}

} // namespace

Result<WorkspaceCreation> WorkspaceCreation::plan(Subscription subscription, compute::WorkspaceWish wish,
                                                  std::vector<Compute> computes) {
    const auto& session = subscription.resources.session();
    wish.owner = TRY(azure::principal_of(TRY(session.login->token(session.cloud.scope))));
    WorkspaceCreation creation(std::move(subscription), std::move(wish));
    for (auto& resource : TRY(plan_workspace(creation.wish_))) {
        // Nothing can be in a group that is not there.
        const bool may_exist = creation.steps_.empty() || creation.steps_[0].held.is_object();
        auto held = may_exist ? creation.subscription_.resources.find(resource.id, resource.version) : Json();
        if (!held && held.error().http_status == azure::forbidden)
            held.error().advice = "it needs the role Contributor, on the subscription or on a group that exists";
        if (!TRY(held).is_null()) TRY(resource.check_held(*held));
        creation.steps_.push_back({std::move(resource), std::move(*held)});
    }
    // A misspelt subscription has no such group either.
    if (creation.steps_[0].held.is_null())
        TRY(creation.subscription_.resources.send(
            "GET", "/subscriptions/" + azure::url_encoded(creation.subscription_.id), "2022-12-01"));
    TRY(creation.look_at_computes(std::move(computes)));
    return creation;
}

Result<> WorkspaceCreation::look_at_computes(std::vector<Compute> computes) {
    azure::Workspace region(wish_.address, subscription_.resources.session());
    // A subscription that has never used Azure ML may not answer.
    const auto sizes = region.sizes(wish_.location).value_or(std::make_shared<const Json>());
    const auto quotas = region.quotas(wish_.location).value_or(azure::Quotas{});
    for (auto& wanted : computes) {
        wanted.location = wish_.location;
        TRY(check_size(wanted, *sizes));
        if (const auto held = is_made(steps_.back().held) ? TRY(TRY(fleet()).find(wanted.name)) : std::nullopt) {
            if (!has_failed(held->provisioning)) wanted = *held;
            wanted.provisioning = held->provisioning;
        }
        const auto machine = azure::kind_of(wanted.size, wanted.is_spot, *sizes);
        wanted.size = machine.name;
        wanted.hourly = machine.hourly;
        if (const auto quota = quotas.tightest(machine, *sizes); quota && quota->limit < machine.cpus)
            warnings_.push_back(fmt("a {} has {} vCPUs, and the quota '{}' is {}, so no job can start; see 'stint "
                                    "compute sizes --available --location {}'",
                                    machine.name, machine.cpus, quota->name, quota->limit, wish_.location));
    }
    computes_ = std::move(computes);
    return {};
}

Result<Fleet> WorkspaceCreation::fleet() const {
    return Fleet::at({wish_.address.workspace, wish_.address, subscription_.identity});
}

void WorkspaceCreation::show() const {
    say(fmt("In {}, in the subscription {}:\n", wish_.location, subscription_.id));
    const auto line = [](bool is_there, std::string_view kind, std::string_view what) {
        say(fmt("  {:<7} {:<21} {}\n", is_there ? "keep" : "create", kind, what));
    };
    for (const auto& [resource, held] : steps_) line(is_made(held), resource.kind, resource.name);
    for (const auto& one : computes_) {
        const bool is_cluster = one.kind == Kind::Cluster;
        line(one.provisioning == "Succeeded", is_cluster ? "cluster" : "instance",
             fmt("{}: {}{} {}; {}", one.name, one.size, one.is_spot ? " (spot)" : "",
                 one.hourly ? fmt("at {} an hour", one.hourly->text()) : "at a price that is not known",
                 is_cluster      ? scale_text(one.scale)
                 : one.plan.idle ? "stops when idle for " + compute::spoken_duration(*one.plan.idle)
                                 : "stays on"));
    }
    say("Standing cost: no node is paid for while no job runs. Stored files cost about $0.02 a GB each month.\n"
        "When it first builds an image, Azure adds a container registry, at about $5 a month.\n");
    if (std::ranges::contains(computes_, Kind::Instance, &Compute::kind))
        say("An instance's disk and address are paid for even while it is stopped.\n");
    for (const auto& warning : warnings_) remark("stint: warning: " + warning);
}

bool WorkspaceCreation::has_work() const {
    return !std::ranges::all_of(steps_, is_made, &Step::held) ||
           std::ranges::any_of(computes_, [](const Compute& one) { return one.provisioning != "Succeeded"; });
}

Result<> WorkspaceCreation::register_providers(const Arguments& arguments) const {
    const auto& resources = subscription_.resources;
    // Azure makes the registry, later and by itself.
    Words providers{"Microsoft.ContainerRegistry"};
    for (const auto& [resource, held] : steps_) {
        if (held.is_null() && !resource.provider().empty()) providers.push_back(resource.provider());
    }
    std::map<std::string, std::string> asked;
    for (const auto& provider : providers) {
        const auto id = fmt("/subscriptions/{}/providers/{}", azure::url_encoded(subscription_.id), provider);
        const auto record = resources.find(id, provider_version);
        if (!record && record.error().http_status == azure::forbidden) return {}; // a role on the group alone
        if (azure::text_at(TRY(record), "registrationState") == "Registered") continue;
        TRY(about("registering " + provider, resources.send("POST", id + "/register", provider_version)));
        asked[provider] = id;
    }
    for (const auto& [provider, id] : asked) {
        TRY(await(provider + " is being registered", arguments, [&]() -> Result<bool> {
            return azure::text_at(TRY(resources.find(id, provider_version)), "registrationState") == "Registered";
        }));
    }
    return {};
}

Result<> WorkspaceCreation::make(const Step& step, const Arguments& arguments) const {
    const auto& resources = subscription_.resources;
    const auto& resource = step.resource;
    azure::Response answer;
    if (step.held.is_null() || has_failed(state_of(step.held))) {
        auto put = resources.send("PUT", resource.id, resource.version, resource.body);
        const bool is_role = resource.body.size() == 1;
        if (!put && is_role && put.error().http_status == azure::conflict) return {}; // under another name
        if (!put && is_role && put.error().http_status == azure::forbidden)
            put.error().advice = "giving a role needs the role Owner";
        // After a lost reply, the first request may still be under way.
        if (!put && (put.error().http_status != azure::conflict ||
                     resources.find(resource.id, resource.version).value_or(Json()).is_null()))
            return std::unexpected(put.error());
        answer = put.value_or(azure::Response{});
    }
    return await(fmt("the {} is being made", resource.kind), arguments, [&]() -> Result<bool> {
        TRY(resources.check_progress(answer));
        const auto record = TRY(resources.find(resource.id, resource.version));
        if (has_failed(state_of(record))) return fail(Fault::Refused, "it is " + state_of(record));
        if (is_made(record)) TRY(resource.check_held(record));
        return is_made(record);
    });
}

Result<Fleet> WorkspaceCreation::carry_out(const Arguments& arguments) const {
    auto made = [&]() -> Result<Fleet> {
        if (has_work()) TRY(register_providers(arguments));
        for (const auto& step : steps_) {
            if (is_made(step.held)) continue;
            const auto what = fmt("the {} {}", step.resource.kind, step.resource.name);
            TRY(about("making " + what, make(step, arguments)));
            say(fmt("made {}\n", what));
        }
        auto computes = TRY(fleet());
        for (const auto& wanted : computes_) {
            if (wanted.provisioning != "Succeeded") TRY(make_compute(computes, wanted, arguments));
        }
        if (!wish_.has_storage_keys) TRY(await_storage_role(computes, arguments));
        return computes;
    }();
    if (made) return made;
    const auto& advice = made.error().advice;
    return fail(Fault::System, made.error().what,
                fmt("{}{}the same command carries on from here", advice, advice.empty() ? "" : "; "));
}

} // namespace stint::manage
