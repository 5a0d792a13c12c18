#include "engines/batch/connection.hpp"

#include "azure/sizes.hpp"
#include "engines/batch/backend.hpp"

namespace stint::engines::batch {
namespace {

class AccountConnection final : public remote::Connection {
public:
    AccountConnection(std::shared_ptr<azure::Batch> batch, std::string account, const remote::Owner& owner)
        : batch_(std::move(batch)), account_(std::move(account)),
          backend_(std::make_shared<PoolBackend>(
              batch_, owner, [batch = batch_, id = account_]() -> Result<azure::StorageAccount> {
                  const auto linked = TRY(batch->account(id)).storage;
                  if (!linked.empty()) return batch->storage_account(linked);
                  return fail(Fault::Refused,
                              "the Batch account has no storage account linked to it, which jobs need for their files; "
                              "link one with 'az batch account set --storage-account'");
              })) {}

    Result<remote::Catalog> catalog() override {
        const auto account = TRY(batch_->account(account_));
        auto partitions = TRY(batch_->partitions(account_));
        remote::Catalog found{.region = account.location, .partitions = std::move(partitions)};
        found.sizes = azure::kinds_cheaper_than(found.partitions, *TRY(batch_->sizes(account_, found.region)));
        return found;
    }
    remote::SharedBackend backend(Service /*service*/) override { return backend_; }

private:
    std::shared_ptr<azure::Batch> batch_;
    std::string account_;
    remote::SharedBackend backend_;
};

} // namespace

azure::Identity identity_of(const protocol::Site& site, const remote::Credentials& credentials) {
    return {azure::parse_sign_in(credentials.method).value_or(azure::SignIn::Cli), site.identity,
            credentials.variables};
}

Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Owner& owner) {
    auto batch =
        std::make_shared<azure::Batch>(TRY(azure::Session::begin(site.address.cloud, identity_of(site, credentials))));
    const auto account = azure::batch_account_id(site.address);
    TRY(batch->account(account));
    return std::make_shared<AccountConnection>(std::move(batch), account, owner);
}

} // namespace stint::engines::batch
