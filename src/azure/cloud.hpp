#pragma once

#include "azure/http.hpp"

namespace stint::azure {

// One of Microsoft's clouds, or one that a metadata service describes.
struct Cloud {
    std::string login; // origins
    std::string arm;
    std::string scope;     // of tokens for ARM and for run history
    std::string ml_domain; // the hosts that may be sent those tokens end in this
    std::string batch_scope;
    std::string batch_domain;
    std::string storage_domain;
    std::string ml_scope; // of the token with which a job acts as its submitter

    // Is this address, which an answer named, Azure ML's own?
    [[nodiscard]] bool trusts(const std::string& url) const;
    [[nodiscard]] bool trusts_for_batch(const std::string& url) const;
};

// `name` is as in AzureChinaCloud, or empty for the public cloud. Any other is looked up at
// ARM_CLOUD_METADATA_URL, as Microsoft's own tools do.
Result<Cloud> find_cloud(const std::string& name, const Environment& variables, const Http& http);
// The proper spelling of a cloud that needs no lookup.
std::optional<std::string> known_cloud(std::string_view name);

} // namespace stint::azure
