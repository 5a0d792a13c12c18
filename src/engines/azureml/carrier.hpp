#pragma once

#include "azure/workspace.hpp"
#include "engines/remote/carrier.hpp"

namespace stint::engines::azureml {

// A flight is a command job, or for an array a sweep.
class JobCarrier final : public remote::Carrier {
public:
    JobCarrier(std::shared_ptr<azure::Workspace> workspace, remote::Mailbox mailbox)
        : Carrier({.name = "Azure"}, std::move(mailbox)), workspace_(std::move(workspace)) {}

    Result<os::Store*> store() override { return workspace_->storage(); }
    Result<std::string> send(const protocol::Flight& flight, protocol::Manifest manifest, remote::Sending how) override;
    Result<> cancel(const protocol::Flight& flight) override { return workspace_->cancel_job(flight.name()); }
    Result<remote::Findings> survey(const remote::Survey& survey) override;

private:
    Result<> add_links(const protocol::Flight& flight, protocol::Manifest& manifest) override;
    Result<> try_sending(const protocol::Flight& flight, protocol::Manifest& manifest, bool to_instance);

    std::shared_ptr<azure::Workspace> workspace_;
};

} // namespace stint::engines::azureml
