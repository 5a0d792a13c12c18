// amlhpc's deploy connect, share, import, invite and uninvite.
#include "compute/saved_json.hpp"
#include "controller/amlhpc_profiles.hpp"
#include "manage/amlhpc/verbs.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"

namespace stint::manage::deploy {
namespace {

Result<controller::AmlhpcProfiles> own_profiles() {
    return controller::AmlhpcProfiles::read(protocol::current_shell({}).variables);
}

Result<int> keep_profile(const std::string& name, const WorkspaceAddress& address, const Arguments& arguments) {
    const auto profiles = TRY(own_profiles());
    TRY(profiles.add(name, address, !arguments.has("no-current")));
    say(fmt("registered cluster profile '{}' in {}\n", name, profiles.path));
    if (!arguments.has("no-current")) say("it is now the current profile\n");
    return arguments.has("check") ? check({.options = {{.name = "clusters", .value = name}}}) : 0;
}

Result<int> change_role(const Arguments& arguments, bool gives) {
    const auto& user = arguments.operands[0];
    const auto role = arguments.value("role").value_or("AzureML Data Scientist");
    const auto fleet = TRY(Fleet::open(arguments));
    const auto& workspace = fleet.address().workspace;
    if (!arguments.has("yes") &&
        !agrees(fmt("{} '{}' the role {} on the workspace {}?", gives ? "Give" : "Take from", user, role, workspace)))
        return fail(Fault::System, "nothing has changed", "answer y, or give --yes");
    const auto scope = TRY(fleet.discovered())->id();
    TRY(run_az({"role", "assignment", gives ? "create" : "delete", "--role=" + role, "--scope=" + scope,
                "--assignee=" + user}));
    say(fmt("{} access for '{}' on {}\n", gives ? "granted" : "revoked", user, workspace));
    return 0;
}

} // namespace

Result<int> connect(const Arguments& arguments) {
    const auto name = TRY(required(arguments, "name"));
    const auto group = TRY(required(arguments, "resource-group"));
    const auto workspace = TRY(required(arguments, "workspace"));
    const WorkspaceAddress address{arguments.value("subscription").value_or(os::variable("SUBSCRIPTION").value_or("")),
                                   group, workspace};
    if (address.subscription.empty()) return fail(Fault::Input, "give --subscription, or set SUBSCRIPTION");
    return keep_profile(name, address, arguments);
}

Result<int> share(const Arguments& arguments) {
    const auto name = TRY(required(arguments, "name"));
    const auto address = TRY(TRY(own_profiles()).address_of(name));
    const auto text = Json{{"amlhpc_profile", name},
                           {"subscription", address.subscription},
                           {"resource_group", address.resource_group},
                           {"workspace", address.workspace}}
                          .dump(2) +
                      '\n';
    const auto file = arguments.value("output");
    if (file) TRY(os::write_file(*file, text, 0666));
    say(file ? fmt("wrote the profile '{}' to {}\n", name, *file) : text);
    return 0;
}

Result<int> import_profile(const Arguments& arguments) {
    const auto shared = TRY(read_json_file(arguments.value("file").value_or("-")));
    for (const auto* key : {"amlhpc_profile", "subscription", "resource_group", "workspace"}) {
        if (compute::text_member(shared, key).empty())
            return fail(Fault::Input, fmt("the profile has no \"{}\"", key), "it takes what 'deploy share' prints");
    }
    const auto text = [&](std::string_view key) { return compute::text_member(shared, key); };
    return keep_profile(text("amlhpc_profile"), {text("subscription"), text("resource_group"), text("workspace")},
                        arguments);
}

Result<int> invite(const Arguments& arguments) { return change_role(arguments, true); }

Result<int> uninvite(const Arguments& arguments) { return change_role(arguments, false); }

} // namespace stint::manage::deploy
