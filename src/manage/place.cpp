#include "manage/place.hpp"

#include "controller/cluster_choice.hpp"
#include "controller/preparation.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"

namespace stint::manage {
namespace {

Result<azure::Identity> identity_in(const protocol::Shell& shell, std::optional<azure::SignIn> wanted) {
    auto identity = azure::choose_identity(shell.variables, wanted);
    if (!identity) identity.error().fault = Fault::System;
    return identity;
}

Result<std::string> only_subscription(const azure::Resources& resources) {
    auto all = TRY(resources.list("/subscriptions", "2022-12-01"));
    std::erase_if(all, [](const auto& one) { return azure::text_at(one, "state") != "Enabled"; });
    if (all.size() == 1) return azure::text_at(all[0], "subscriptionId");
    if (all.empty()) return fail(Fault::System, "this identity has a role in no subscription");
    Words choices;
    for (const auto& one : all)
        choices.push_back(fmt("{} ({})", azure::text_at(one, "subscriptionId"), azure::text_at(one, "displayName")));
    return fail(Fault::System, "this identity has several subscriptions: " + join(choices, ", "),
                "name one with --subscription");
}

} // namespace

Result<Place> Place::choose(const Arguments& arguments) {
    const auto home = TRY(protocol::Home::from_environment(arguments.list("clusters")));
    const auto shell = protocol::current_shell(home.clusters());
    controller::ConfigFile config(home.config());
    config.refresh();
    TRY(config.health());
    const auto chosen = TRY(controller::choose_cluster(shell, config.settings()));
    if (chosen.all) return fail(Fault::System, "this works on one workspace at a time", "name one with -M");
    if (!chosen.address || !traits_of(chosen.address->service).is_rented) {
        return fail(
            Fault::System, fmt("the cluster {} is not an Azure ML workspace", chosen.name),
            "choose one with -M or 'stint cluster use', or set SUBSCRIPTION, CI_RESOURCE_GROUP and CI_WORKSPACE");
    }
    auto identity = TRY(identity_in(shell, config.settings().of(chosen.name).sign_in));
    return Place{chosen.name, *chosen.address, std::move(identity)};
}

Result<Subscription> Subscription::choose(const Arguments& arguments) {
    const auto login = arguments.value("login");
    const auto way = login.and_then(azure::parse_sign_in);
    if (login && !way) return fail(Fault::Usage, "--login takes " + azure::sign_in_names());
    const auto identity = TRY(identity_in(protocol::current_shell({}), way));
    const auto cloud = arguments.value("cloud").value_or(os::variable("AZUREML_CURRENT_CLOUD").value_or(""));
    const azure::Resources resources(TRY(azure::Session::begin(cloud, identity)));
    const auto named = arguments.value("subscription").or_else([] { return os::variable("SUBSCRIPTION"); });
    return Subscription{named ? *named : TRY(only_subscription(resources)), cloud, identity, resources};
}

std::string region_name(std::string_view given) { return lowercase(join(split_list(given, blanks), "")); }

void note_computes_changed() {
    if (const auto home = protocol::Home::from_environment())
        (void)os::write_file(home->file(controller::computes_changed_mark), "\n");
}

} // namespace stint::manage
