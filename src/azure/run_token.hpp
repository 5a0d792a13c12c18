// What a job on Azure ML can ask of its workspace, with the token that the service has given it.
#pragma once

#include "azure/http.hpp"

namespace stint::azure {

// A day's SAS for the workspace's own container, by the key that the workspace has now. The key is not kept.
// `variables` are those that the service started the job with.
Result<std::string> sign_as_job(const Environment& variables, const Http& http);

} // namespace stint::azure
