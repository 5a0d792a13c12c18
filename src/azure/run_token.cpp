#include "azure/run_token.hpp"

#include "azure/workspace.hpp"

namespace stint::azure {

Result<std::string> sign_as_job(const Environment& variables, const Http& http) {
    const auto given = [&](std::string_view name) { return lookup(variables, fmt("AZUREML_{}", name)).value_or(""); };
    if (given("RUN_TOKEN").empty()) return fail(Fault::Missing, "this is not a job of Azure ML");
    const auto url =
        fmt("{}/datastore/v1.0/subscriptions/{}/resourceGroups/{}/providers/"
            "Microsoft.MachineLearningServices/workspaces/{}/datastores/{}",
            given("SERVICE_ENDPOINT"), url_encoded(given("ARM_SUBSCRIPTION")), url_encoded(given("ARM_RESOURCEGROUP")),
            url_encoded(given("ARM_WORKSPACE_NAME")), blob_datastore);
    const Request request{.url = url, .headers = {{"Authorization", "Bearer " + given("RUN_TOKEN")}}};
    const auto record = parse_json(TRY(http.send(request)));
    const auto& storage = at(record, "azureStorageSection");
    const auto key = text_at(storage, "accountKey");
    if (key.empty()) return fail(Fault::Refused, fmt("the datastore {} has no key", blob_datastore));
    return sign_with_key(text_at(storage, "accountName"), text_at(storage, "containerName"), key, std::chrono::days(1),
                         true);
}

} // namespace stint::azure
