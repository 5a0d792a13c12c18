#include "compute/attachment.hpp"

#include "compute/saved_json.hpp"

namespace stint::compute {

Result<std::string> batch_account_id(std::string_view given) {
    constexpr std::string_view form =
        "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Batch/batchAccounts/NAME";
    const auto [parts, wanted] = std::pair(split_list(trim(given), "/"), split_list(form, "/"));
    bool fits = parts.size() == wanted.size();
    for (const std::size_t fixed : {0U, 2U, 4U, 5U, 6U}) fits = fits && same_ignoring_case(parts[fixed], wanted[fixed]);
    if (!fits) return fail(Fault::Input, fmt("'{}' is not the id of a Batch account, which is {}", given, form));
    return '/' + join(parts, "/");
}

Result<std::string> batch_account_id(std::string_view subscription, std::string_view group, std::string_view account) {
    return batch_account_id(fmt("/subscriptions/{}/resourceGroups/{}/providers/Microsoft.Batch/batchAccounts/{}",
                                subscription, trim(group), trim(account)));
}

Result<Attachment> parse_attachment(const Json& record, const WorkspaceAddress& workspace) {
    const auto type = text_member(record, "properties.computeType");
    if (type.empty()) return fail(Fault::Input, "it has no properties.computeType, so it describes no compute");
    if (!same_ignoring_case(type, "Batch"))
        return fail(Fault::Input, fmt("it describes a compute of the type {}, not a Batch account", type));
    // /subscriptions/S/resourceGroups/G/providers/Microsoft.MachineLearningServices/workspaces/W/computes/NAME
    const auto id = split_list(text_member(record, "id"), "/");
    if (id.size() != 10) return fail(Fault::Input, "its id is missing or malformed, so its workspace is not known");
    if (!same_ignoring_case(id[1], workspace.subscription) || !same_ignoring_case(id[3], workspace.resource_group) ||
        !same_ignoring_case(id[7], workspace.workspace)) {
        return fail(Fault::Input, fmt("it is from another workspace, {} in {} of the subscription {}; to attach the "
                                      "same account here, give --resource-id",
                                      id[7], id[3], id[1]));
    }
    const auto account = text_member(record, "properties.resourceId");
    if (account.empty()) return fail(Fault::Input, "it has no properties.resourceId");
    const auto name = text_member(record, "name");
    const auto account_id = TRY(batch_account_id(account));
    Attachment attachment{name.empty() ? id[9] : name, account_id, text_member(record, "properties.description")};
    if (const auto& tags = member(record, "tags"); tags.is_object()) {
        for (const auto& [key, value] : tags.items()) attachment.tags[key] = as_text(value);
    }
    return attachment;
}

Json attachment_body(const Attachment& attachment, const std::string& location) {
    Json body{{"location", location},
              {"properties", {{"computeType", "Batch"}, {"resourceId", attachment.account_id}}}};
    if (!attachment.description.empty()) body["properties"]["description"] = attachment.description;
    if (!attachment.tags.empty()) body["tags"] = attachment.tags;
    return body;
}

} // namespace stint::compute
