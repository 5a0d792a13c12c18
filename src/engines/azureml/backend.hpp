#pragma once

#include "azure/workspace.hpp"
#include "engines/remote/backend.hpp"

namespace stint::engines::azureml {

// An allocation is a command job, or for an array a sweep.
class WorkspaceBackend final : public remote::Backend {
public:
    WorkspaceBackend(std::shared_ptr<azure::Workspace> workspace, remote::Owner owner)
        : Backend({.name = "Azure"}, std::move(owner)), workspace_(std::move(workspace)) {}

    Result<os::Store*> store() override { return workspace_->storage(); }
    Result<std::string> rent(const protocol::AllocationRecord& allocation, remote::Renting how) override;
    Result<> give_back(const protocol::AllocationRecord& allocation) override {
        return workspace_->cancel_job(allocation.name);
    }
    Result<Instant> check_keys() override { return TRY(workspace_->storage())->check_keys(); }
    Result<remote::Findings> poll(const remote::Poll& poll) override;

private:
    Result<> add_links(const protocol::AllocationRecord& allocation, protocol::Manifest& manifest) override;
    Result<> try_renting(const protocol::AllocationRecord& allocation, bool to_instance);
    void explain(ServiceJob& run, const CloudSpec& spec);

    std::shared_ptr<azure::Workspace> workspace_;
    std::set<std::string> built_; // environments; only polls use them, one at a time
};

} // namespace stint::engines::azureml
