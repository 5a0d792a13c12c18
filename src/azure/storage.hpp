#pragma once

#include "azure/login.hpp"
#include "core/cloud.hpp"
#include "os/store.hpp"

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

using SecretSource = std::function<Result<StorageSecret>()>;

struct StorageAccount {
    std::string name;
    std::string endpoint; // what follows "blob." in its host
    SecretSource secret;  // never a SAS
};

// A blob container.
class Storage final : public os::Store {
public:
    Storage(const Datastore& store, Http http, Login& login, SecretSource secret);

    Result<> put(const std::string& name, std::string_view bytes) override;
    Result<> put_file(const std::string& name, const std::string& path) override;
    Result<std::string> get(const std::string& name) override;
    Result<std::vector<os::Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override;

    // Succeeds if it is there already.
    Result<> create();
    [[nodiscard]] const std::string& url() const { return url_; }
    // A SAS with which a node can read, write and list all of it. Without the account's key it lasts a week at most.
    Result<std::string> signature(Seconds life);

private:
    using Client = Azure::Storage::Blobs::BlobContainerClient;

    Result<std::shared_ptr<const Client>> client(const Client* refused);
    Result<> call(const std::function<void(const Client&, const Azure::Core::Context&)>& act);

    std::string account_;
    std::string container_;
    std::string url_;
    Http http_;
    Login* login_;
    SecretSource secret_;
    std::mutex mutex_;
    std::shared_ptr<const Client> client_;
    StorageSecret in_use_;
};

} // namespace stint::azure
