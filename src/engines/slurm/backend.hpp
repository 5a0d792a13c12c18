#pragma once

#include "engines/remote/backend.hpp"
#include "engines/slurm/commands.hpp"
#include "engines/slurm/listings.hpp"

namespace stint::engines::slurm {

// An allocation is a Slurm job, or an array with a task for each of ours. It is known by the path of its script.
class SlurmBackend final : public remote::Backend {
public:
    // The nodes must see `folder` at the same path.
    SlurmBackend(Installation slurm, const std::string& folder, remote::Owner owner);

    Result<os::Store*> store() override { return &store_; }
    Result<std::string> rent(const protocol::AllocationRecord& allocation, remote::Renting how) override;
    Result<> give_back_workers(const protocol::AllocationRecord& allocation, const TaskSet& workers) override;
    Result<> give_back(const protocol::AllocationRecord& allocation) override;
    Result<> clear(const protocol::AllocationRecord& allocation) override;
    Result<remote::Findings> poll(const remote::Poll& poll) override;

private:
    using Queue = std::map<std::string, std::vector<Entry>>; // by script

    [[nodiscard]] std::string folder_of(const protocol::AllocationRecord& allocation) const {
        return store_.path_of(mail().root + allocation.folder);
    }
    [[nodiscard]] std::string script(const protocol::AllocationRecord& allocation) const {
        return folder_of(allocation) + allocation.name;
    }
    [[nodiscard]] Result<Queue> queue() const;
    Result<std::string> tools();
    void explain(const protocol::AllocationRecord& allocation, ServiceJob& service_job) const;

    Installation slurm_;
    os::FolderStore store_;
    std::mutex mutex_;
    std::string tools_;
};

} // namespace stint::engines::slurm
