// amlhpc's deploy init and deploy partition.
#include "compute/requests.hpp"
#include "controller/amlhpc_profiles.hpp"
#include "manage/amlhpc/verbs.hpp"
#include "manage/waiting.hpp"
#include "manage/workspace_creation.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"

namespace stint::manage::deploy {
namespace {

// Empty unless the login instance is to be open.
Result<std::string> login_key(const Arguments& arguments) {
    if (!arguments.has("enable-login-ssh")) return "";
    const auto given = arguments.value("login-ssh-key").value_or("");
    std::string key(trim(os::exists(given) ? TRY(os::read_text(given, 1U << 16U)) : given));
    if (!key.starts_with("ssh-") && !key.starts_with("ecdsa-"))
        return fail(Fault::Input, "--enable-login-ssh needs --login-ssh-key, with a public key or its .pub file");
    return key;
}

// These two give nothing for --what-if.
Result<std::optional<WorkspaceAddress>> from_template(const Subscription& subscription, WorkspaceAddress address,
                                                      const Words& parameters, const Arguments& arguments) {
    const auto file = arguments.value("template").value_or("");
    if (!os::exists(file)) return fail(Fault::Input, fmt("there is no template {}", file));
    const bool is_preview = arguments.has("what-if");
    if (!is_preview)
        TRY(run_az({"group", "create", "--subscription=" + address.subscription, "--name=" + address.resource_group,
                    "--location=" + arguments.value("location").value_or("westus")}));
    Words words{"deployment",
                "group",
                "create",
                "--subscription=" + address.subscription,
                "--resource-group=" + address.resource_group,
                "--name=amlhpc-" + arguments.value("name").value_or("amlhpc"),
                "--template-file=" + file,
                is_preview ? "--what-if" : "--output=json",
                "--parameters"};
    std::ranges::copy(parameters, std::back_inserter(words));
    const auto output = TRY(run_az(words));
    say(output);
    if (is_preview) return std::nullopt;
    address.workspace = azure::text_at(azure::parse_json(output), "properties.outputs.workspaceName.value");
    if (!address.workspace.empty()) return address;
    const auto held = TRY(subscription.resources.list(
        fmt("/subscriptions/{}/resourceGroups/{}/providers/Microsoft.MachineLearningServices/workspaces",
            azure::url_encoded(address.subscription), azure::url_encoded(address.resource_group)),
        azure::compute_api_version));
    if (held.size() != 1)
        return fail(Fault::System, "the template is deployed, but it is not known which workspace it made",
                    "use 'deploy connect'");
    address.workspace = azure::text_at(held[0], "name");
    return address;
}

Result<std::optional<WorkspaceAddress>> from_own_plan(Subscription subscription, WorkspaceAddress address,
                                                      const std::string& key, const Arguments& arguments) {
    // An instance's name is the same for a whole region.
    const auto unique = azure::sha256(lowercase(address.subscription + '/' + address.resource_group)).substr(0, 12);
    address.workspace = fmt("ml{}{}", arguments.value("name").value_or("amlhpc").substr(0, 19), unique);
    const std::vector<Compute> computes{{.name = "f4s",
                                         .kind = Kind::Cluster,
                                         .size = "Standard_F4s_v2",
                                         .scale = {0, 5, compute::usual_node_idle_time}},
                                        {.name = fmt("login-{}z", unique),
                                         .kind = Kind::Instance,
                                         .size = "Standard_F2s_v2",
                                         .plan = {.idle = std::chrono::hours(1)},
                                         .ssh_key = key}};
    const auto creation = TRY(WorkspaceCreation::plan(
        std::move(subscription), {address, region_name(arguments.value("location").value_or("westus"))}, computes));
    creation.show();
    if (arguments.has("what-if")) return std::nullopt;
    const auto fleet = TRY(creation.carry_out(arguments));
    TRY(add_usual_environment(*TRY(fleet.discovered())));
    return address;
}

} // namespace

Result<int> init(const Arguments& arguments) {
    const auto group = TRY(required(arguments, "resource-group"));
    const auto name = arguments.value("name").value_or("amlhpc");
    if (!controller::is_cluster_name(name))
        return fail(Fault::Input, fmt("'{}' cannot name a profile", name), "use letters, digits, - and _");
    const auto key = TRY(login_key(arguments));
    const auto profiles = TRY(controller::AmlhpcProfiles::read(protocol::current_shell({}).variables));
    const auto subscription = TRY(Subscription::choose(arguments));
    const WorkspaceAddress place{subscription.id, group, "", subscription.cloud};
    Words parameters{"name=" + name};
    if (!key.empty()) parameters.insert(parameters.end(), {"enableLoginSsh=true", "loginSshPublicKey=" + key});
    const auto address = TRY(arguments.has("template") ? from_template(subscription, place, parameters, arguments)
                                                       : from_own_plan(subscription, place, key, arguments));
    if (!address) return 0;
    TRY(profiles.add(name, *address, true));
    const auto script = os::absolute_path(name + ".sh", os::parent_directory(profiles.path));
    TRY(os::write_file_durably(script,
                               fmt("export SUBSCRIPTION={}\nexport CI_RESOURCE_GROUP={}\nexport CI_WORKSPACE={}\n",
                                   shell_quote(address->subscription), shell_quote(address->resource_group),
                                   shell_quote(address->workspace))));
    say(fmt("The profile '{}' in {} is now the current one. {} has its variables.\n", name, profiles.path, script));
    return 0;
}

Result<int> partition(const Arguments& arguments) {
    const auto priority = arguments.value("priority").value_or("Dedicated");
    if (!azure::is_among(priority, "Dedicated LowPriority"))
        return fail(Fault::Usage, "--priority takes Dedicated or LowPriority");
    const auto name = TRY(required(arguments, "name"));
    const auto least = TRY(count_option(arguments, "min-nodes"));
    const auto most = TRY(count_option(arguments, "max-nodes"));
    const auto idle_time = TRY(duration_option(arguments, "idle-time"));
    Compute wanted{.name = name,
                   .kind = Kind::Cluster,
                   .size = arguments.value("size").value_or("Standard_F2s_v2"),
                   .is_spot = azure::is_among(priority, "LowPriority"),
                   .scale = {least.value_or(0), most.value_or(4), idle_time.value_or(compute::usual_node_idle_time)}};
    TRY(compute::check_new_name(wanted.name));
    auto fleet = TRY(Fleet::open(arguments));
    auto& workspace = *TRY(fleet.discovered());
    wanted.location = workspace.location();
    TRY(check_size(wanted, *TRY(workspace.sizes(wanted.location))));
    fleet.look_up_price(wanted);
    // As in amlhpc, it changes the scale of one that exists.
    const auto held = TRY(fleet.find(wanted.name));
    if (held && (held->kind != Kind::Cluster || !same_ignoring_case(held->size, wanted.size) ||
                 held->is_spot != wanted.is_spot))
        return fail(Fault::System, fmt("there is a compute {} already, of another kind or size", held->name),
                    "choose another name");
    const auto deed = "creating " + wanted.name;
    const auto operation = TRY(about(deed, held ? fleet.calls().patch(wanted.name, compute::scale_body(wanted.scale))
                                                : fleet.calls().put(wanted.name, creation_body(wanted))));
    TRY(await_operation(fleet, wanted.name, operation, deed, arguments));
    note_computes_changed();
    say(fmt("{}\t{}\t{}\n", wanted.name, wanted.size, wanted.scale.most));
    return 0;
}

} // namespace stint::manage::deploy
