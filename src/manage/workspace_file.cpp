#include "manage/workspace_file.hpp"

#include "azure/json.hpp"
#include "core/saved_text.hpp"
#include "os/files.hpp"

namespace stint::manage {
namespace {

constexpr std::size_t workspace_file_bytes = 1U << 20U;

std::string why_not_json(std::string_view text) {
    try {
        return fmt("is not a JSON object, but a JSON {}", azure::Json::parse(text).type_name());
    } catch (const azure::Json::exception& error) {
        return fmt("is not a JSON object:{}", cut(error.what(), ']').tail.value_or(""));
    }
}

Result<WorkspaceAddress> read_file(const std::string& path) {
    const auto text = TRY(os::read_text(path, workspace_file_bytes));
    const auto wrong = [&](std::string_view why) { return fail(Fault::System, fmt("{} {}", path, why)); };
    const auto json = azure::parse_json(text);
    if (!json.is_object()) {
        const auto pasted = name_typographic_character(text);
        return wrong(pasted ? fmt("has {}; type it again in plain text", *pasted) : why_not_json(text));
    }
    const auto value = [&](std::string_view key) -> std::string {
        for (const auto& [name, given] : json.items()) {
            if (same_ignoring_case(name, key) && given.is_string()) return std::string(trim(given.get<std::string>()));
        }
        return {};
    };
    WorkspaceAddress address{value("subscription_id"), value("resource_group"), value("workspace_name")};
    // /subscriptions/S/resourceGroups/G/providers/Microsoft.MachineLearningServices/workspaces/W
    if (const auto scope = split_list(value("Scope"), "/"); scope.size() == 8) address = {scope[1], scope[3], scope[7]};
    if (address.subscription.empty() || address.resource_group.empty() || address.workspace.empty())
        return wrong("needs subscription_id, resource_group and workspace_name");
    return address;
}

} // namespace

Result<std::optional<WorkspaceAddress>> read_workspace_file(const std::string& place) {
    if (const auto status = os::status_of(place); !status || !S_ISDIR(status->st_mode)) return TRY(read_file(place));
    // Each name is looked for all the way up before the next.
    for (const auto* name : {".azureml/config.json", ".azureml/project.json", "aml_config/config.json",
                             "aml_config/project.json", "config.json", "project.json"}) {
        for (auto folder = place;; folder = os::parent_directory(folder)) {
            if (const auto path = os::absolute_path(name, folder); os::exists(path)) return TRY(read_file(path));
            if (folder == os::parent_directory(folder)) break;
        }
    }
    return std::nullopt;
}

} // namespace stint::manage
