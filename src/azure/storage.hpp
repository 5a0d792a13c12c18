#pragma once

#include "azure/login.hpp"
#include "core/cloud.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
namespace Azure::Storage::Blobs {
class BlobContainerClient;
}

namespace stint::azure {

// With neither, the identity's own token is used.
struct StorageSecret {
    std::string sas;
    std::string account_key;
};

struct Blob {
    std::string name;
    Bytes size;
};

// A datastore's container.
class Storage {
public:
    using SecretSource = std::function<Result<StorageSecret>()>;

    Storage(const Datastore& store, Http http, Login& login, SecretSource secret);

    Result<> put(const std::string& name, std::string_view bytes);
    Result<> put_file(const std::string& name, const std::string& path);
    Result<std::string> get(const std::string& name);
    Result<bool> has(const std::string& name);
    // All below the prefix, however deep, in order of name.
    Result<std::vector<Blob>> list(const std::string& prefix);
    // One that is gone already counts as removed.
    Result<> remove(const std::string& name);

private:
    using Client = Azure::Storage::Blobs::BlobContainerClient;

    Result<std::shared_ptr<const Client>> client(const Client* refused);
    Result<> call(const std::function<void(const Client&, const Azure::Core::Context&)>& act);

    std::string account_;
    std::string url_;
    Http http_;
    Login* login_;
    SecretSource secret_;
    std::mutex mutex_;
    std::shared_ptr<const Client> client_;
};

} // namespace stint::azure
