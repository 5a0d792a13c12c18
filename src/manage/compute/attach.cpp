// stint compute attach.
#include "compute/attachment.hpp"
#include "compute/requests.hpp"
#include "manage/compute/verbs.hpp"
#include "manage/waiting.hpp"

namespace stint::manage {
namespace {

Result<> check_options(const Arguments& arguments) {
    const bool by_name = arguments.has("resource-group") || arguments.has("account-name");
    const int ways = (by_name ? 1 : 0) + (arguments.has("resource-id") ? 1 : 0) + (arguments.has("from") ? 1 : 0);
    if (ways != 1)
        return fail(Fault::Usage, "give just one of --resource-id, --resource-group with --account-name, and --from");
    if (by_name && !arguments.has("resource-group")) return fail(Fault::Usage, "--account-name needs --resource-group");
    if (by_name && !arguments.has("account-name")) return fail(Fault::Usage, "--resource-group needs --account-name");
    if (arguments.operands.empty() && !arguments.has("from")) return fail(Fault::Usage, "give the compute a name");
    return {};
}

Result<compute::Attachment> wanted_attachment(const Arguments& arguments, const WorkspaceAddress& workspace) {
    compute::Attachment attachment;
    if (const auto file = arguments.value("from")) {
        attachment = TRY(about(*file, compute::parse_attachment(TRY(read_json_file(*file)), workspace)));
    } else if (const auto id = arguments.value("resource-id")) {
        attachment.account_id = TRY(compute::batch_account_id(*id));
    } else {
        attachment.account_id =
            TRY(compute::batch_account_id(workspace.subscription, arguments.value("resource-group").value_or(""),
                                          arguments.value("account-name").value_or("")));
    }
    if (!arguments.operands.empty()) attachment.name = arguments.operands[0];
    return attachment;
}

} // namespace

Result<int> attach_account(const Arguments& arguments) {
    TRY(check_options(arguments));
    const auto fleet = TRY(Fleet::open(arguments));
    const auto wanted = TRY(wanted_attachment(arguments, fleet.address()));
    const auto& name = wanted.name;
    const auto held = TRY(fleet.find(name));
    if (!held) TRY(compute::check_new_name(name));
    if (held && (held->kind != Kind::Batch || !same_ignoring_case(held->resource_id, wanted.account_id))) {
        return fail(
            Fault::System,
            fmt("there is a compute {} already ({})", held->name, held->is_attached ? held->resource_id : held->type),
            "choose another name");
    }
    if (held && held->is_in("Deleting"))
        return fail(Fault::System, name + " is being detached", "try again once it has gone");
    if (held && held->is_in("Succeeded")) {
        say(fmt("{} is attached already: {}\n", held->name, held->resource_id));
        return 0;
    }
    const auto deed = "attaching " + name;
    azure::Operation operation; // an attach that is under way is only waited for
    if (!held || !held->is_changing()) {
        const auto body = attachment_body(wanted, TRY(fleet.discovered())->location());
        operation = TRY(about(deed, fleet.calls().attach(name, body)));
    }
    if (leaves_it_to_azure(arguments, name, deed)) return 0;
    const auto made = TRY(await_operation(fleet, name, operation, deed, arguments));
    if (!made || !made->is_in("Succeeded"))
        return fail(Fault::System, fmt("Azure has finished {}, and yet it is {}", deed, made ? made->state : "gone"));
    say(fmt("{} is attached: {}\n", made->name, made->resource_id));
    return 0;
}

} // namespace stint::manage
