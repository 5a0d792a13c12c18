// A Batch account that a workspace points to.
#pragma once

#include "azure/json.hpp"
#include "core/cloud.hpp"
#include "core/error.hpp"

namespace stint::compute {

using azure::Json;

struct Attachment {
    std::string name;
    std::string account_id;
    std::string description;
    std::map<std::string, std::string> tags;
};

// Checks the form of the id, and gives it without a stray slash.
Result<std::string> batch_account_id(std::string_view given);
Result<std::string> batch_account_id(std::string_view subscription, std::string_view group, std::string_view account);

// From what `stint compute show` or azureml-core's serialize() wrote. Refuses that of another workspace.
Result<Attachment> parse_attachment(const Json& record, const WorkspaceAddress& workspace);
Json attachment_body(const Attachment& attachment, const std::string& location);

} // namespace stint::compute
