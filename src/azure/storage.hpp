#pragma once

#include "azure/json.hpp"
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
    Words account_keys; // both of the account's, for an identity that may list them
};

inline constexpr std::string_view storage_api_version = "2023-05-01";
// From an answer to listKeys.
StorageSecret secret_of_keys(const Json& answer);

// A SAS for all of a container, with which a node can read and list, and perhaps write, but never delete.
Result<std::string> sign_with_key(const std::string& account, const std::string& container, const std::string& key,
                                  Seconds life, bool may_write);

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
    // For a node, which has a link and no identity. It is asked for anew when the one in use is refused.
    Storage(std::string url, Http http, std::function<std::string()> signature);

    Result<> put(const std::string& name, std::string_view bytes) override;
    Result<bool> put_new(const std::string& name, std::string_view bytes) override;
    Result<> put_file(const std::string& name, const std::string& path) override;
    Result<> get_file(const std::string& name, const std::string& path) override;
    Result<bool> has(const std::string& name) override;
    Result<std::string> get(const std::string& name) override;
    Result<std::vector<os::Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override;

    // Succeeds if it is there already.
    Result<> create();
    [[nodiscard]] const std::string& url() const { return url_; }
    // With no key for the account, Azure signs for this long at most.
    static constexpr Seconds longest_delegation = std::chrono::days(7) - std::chrono::hours(1);
    Result<bool> has_key();
    // As by `sign_with_key`, with each key, so that either can be rotated. Without keys, one by the identity.
    Result<Words> signatures(Seconds life, bool may_write);
    // Tries each key, and fetches them again if one is refused. Gives the time since which they have been the same.
    Result<Instant> check_keys();

private:
    using Client = Azure::Storage::Blobs::BlobContainerClient;

    Result<std::shared_ptr<const Client>> client(const Client* refused);
    [[nodiscard]] std::shared_ptr<const Client> make_client(const std::string& sas, const std::string& key) const;
    Result<Words> keys();
    Result<> call(const std::function<void(const Client&, const Azure::Core::Context&)>& act);

    std::string account_;
    std::string container_;
    std::string url_;
    Http http_;
    Login* login_ = nullptr;
    SecretSource secret_;
    std::mutex mutex_;
    std::shared_ptr<const Client> client_;
    Words keys_;
    Instant keys_since_;
};

} // namespace stint::azure
