#pragma once

#include "engines/batch/growth.hpp"
#include "engines/batch/tasks.hpp"
#include "engines/batch/windows_reports.hpp"

namespace stint::engines::batch {

struct DataSource {
    std::unique_ptr<azure::Storage> storage; // null if `path` is a URL
    std::string path;
};

// An allocation is a Batch job, with a task for each worker. Its mail is in a container of its own, since a link to
// that is in every task for the account's users to see.
class PoolBackend final : public remote::Backend {
public:
    using StorageSource = std::function<Result<azure::StorageAccount>()>;
    // For a datastore's folder or a data asset, which only a workspace has.
    using DataFinder = std::function<Result<DataSource>(const std::string& source)>;

    PoolBackend(std::shared_ptr<azure::Batch> batch, remote::Owner owner, StorageSource storage, DataFinder data = {})
        : Backend({.name = "Azure Batch", .rents_in_parts = true}, std::move(owner)), batch_(std::move(batch)),
          growth_(batch_), find_storage_(std::move(storage)), find_data_(std::move(data)) {}

    Result<os::Store*> store() override { return container(); }
    Result<std::string> rent(const protocol::AllocationRecord& allocation, remote::Renting how) override;
    Result<> give_back_workers(const protocol::AllocationRecord& allocation, const TaskSet& workers) override;
    Result<> give_back(const protocol::AllocationRecord& allocation) override {
        return batch_->terminate(job_of(allocation));
    }
    Result<Instant> check_keys() override { return TRY(container())->check_keys(); }
    Result<> clear(const protocol::AllocationRecord& allocation) override;
    Result<remote::Findings> poll(const remote::Poll& poll) override;

private:
    // What the last poll left off at, for one allocation.
    struct Bookmark {
        std::optional<Instant> since;
        WindowsReports windows;
    };

    static azure::Batch::JobName job_of(const protocol::AllocationRecord& allocation) {
        return {allocation.pool.value_or(Pool{}).account, allocation.name};
    }
    static bool has_agent(const protocol::AllocationRecord& allocation) {
        return !allocation.pool.value_or(Pool{}).is_windows;
    }

    Result<azure::Storage*> container();
    Result<DataSource> open_data(const std::string& source);
    Result<> add_links(const protocol::AllocationRecord& allocation, protocol::Manifest& manifest) override;
    Result<std::vector<Resource>> agent_resources(const protocol::AllocationRecord& allocation, const Places& places);
    Result<std::vector<Resource>> snapshot_resources(const std::string& listing, const Places& places);
    Result<> try_renting(const protocol::AllocationRecord& allocation);
    Result<remote::Findings> look_at(const protocol::AllocationRecord& allocation, const protocol::OfferRecord* offer,
                                     bool is_listed, Bookmark& bookmark);

    std::shared_ptr<azure::Batch> batch_;
    PoolGrowth growth_;
    StorageSource find_storage_;
    DataFinder find_data_;
    std::mutex mutex_;
    std::unique_ptr<azure::Storage> container_;
    std::map<std::string, Bookmark> bookmarks_; // only polls use them, one at a time
};

} // namespace stint::engines::batch
