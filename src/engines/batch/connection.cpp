#include "engines/batch/connection.hpp"

#include "engines/batch/carrier.hpp"

namespace stint::engines::batch {
namespace {

class AccountConnection final : public remote::Connection {
public:
    AccountConnection(std::shared_ptr<azure::Batch> batch, std::string account, const remote::Mailbox& mailbox)
        : batch_(std::move(batch)), account_(std::move(account)),
          carrier_(std::make_shared<TaskCarrier>(
              batch_, mailbox, [batch = batch_, id = account_]() -> Result<azure::StorageAccount> {
                  const auto linked = TRY(batch->account(id)).storage;
                  if (!linked.empty()) return batch->storage_account(linked);
                  return fail(Fault::Refused,
                              "the Batch account has no storage account linked to it, which jobs need for their files; "
                              "link one with 'az batch account set --storage-account'");
              })) {}

    Result<remote::Catalog> catalog() override {
        return remote::Catalog{.region = TRY(batch_->account(account_)).location,
                               .partitions = TRY(batch_->partitions(account_))};
    }
    std::shared_ptr<remote::Carrier> carrier(Service /*service*/) override { return carrier_; }

private:
    std::shared_ptr<azure::Batch> batch_;
    std::string account_;
    std::shared_ptr<remote::Carrier> carrier_;
};

} // namespace

azure::Identity identity_of(const protocol::Site& site, const remote::Credentials& credentials) {
    return {azure::parse_sign_in(credentials.method).value_or(azure::SignIn::Cli), site.identity,
            credentials.variables};
}

Result<std::shared_ptr<remote::Connection>> open(const protocol::Site& site, const remote::Credentials& credentials,
                                                 const remote::Mailbox& mailbox) {
    auto batch =
        std::make_shared<azure::Batch>(TRY(azure::Session::begin(site.address.cloud, identity_of(site, credentials))));
    const auto account = azure::batch_account_id(site.address);
    TRY(batch->account(account));
    return std::make_shared<AccountConnection>(std::move(batch), account, mailbox);
}

} // namespace stint::engines::batch
