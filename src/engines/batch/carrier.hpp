#pragma once

#include "engines/batch/stand_in.hpp"
#include "engines/batch/tasks.hpp"

namespace stint::engines::batch {

struct DataSource {
    std::unique_ptr<azure::Storage> storage; // null if `path` is a URL
    std::string path;
};

// A flight is a Batch job, with a task for each trial. Its mail is in a container of its own, since a link to that
// is in every task for the account's users to see.
class TaskCarrier final : public remote::Carrier {
public:
    using StorageSource = std::function<Result<azure::StorageAccount>()>;
    // For a datastore's folder or a data asset, which only a workspace has.
    using DataFinder = std::function<Result<DataSource>(const std::string& source)>;

    TaskCarrier(std::shared_ptr<azure::Batch> batch, remote::Mailbox mailbox, StorageSource storage,
                DataFinder data = {})
        : Carrier({.name = "Azure Batch", .sends_in_parts = true}, std::move(mailbox)), batch_(std::move(batch)),
          find_storage_(std::move(storage)), find_data_(std::move(data)) {}

    Result<os::Store*> store() override { return container(); }
    Result<std::string> send(const protocol::Flight& flight, protocol::Manifest manifest, remote::Sending how) override;
    Result<> tell(const protocol::Flight& flight, const protocol::Orders& orders) override;
    Result<> cancel(const protocol::Flight& flight) override { return batch_->terminate(job_of(flight)); }
    Result<> close(const protocol::Flight& flight) override;
    Result<remote::Findings> survey(const remote::Survey& survey) override;

private:
    // What the last survey left off at, for one flight.
    struct Bookmark {
        std::optional<Instant> since;
        StandIn stand_in;
    };

    static azure::Batch::JobName job_of(const protocol::Flight& flight) {
        return {flight.pool.value_or(Pool{}).account, flight.name()};
    }
    static bool has_agent(const protocol::Flight& flight) { return !flight.pool.value_or(Pool{}).is_windows; }

    Result<azure::Storage*> container();
    Result<DataSource> open_data(const std::string& source);
    Result<> add_links(const protocol::Flight& flight, protocol::Manifest& manifest) override;
    Result<std::vector<Resource>> agent_resources(const protocol::Flight& flight, const Places& places);
    Result<std::vector<Resource>> snapshot_resources(const std::string& listing, const Places& places);
    Result<> try_sending(const protocol::Flight& flight, protocol::Manifest& manifest);
    Result<remote::Findings> look_at(const protocol::Flight& flight, bool is_listed, Bookmark& bookmark);

    std::shared_ptr<azure::Batch> batch_;
    StorageSource find_storage_;
    DataFinder find_data_;
    std::mutex mutex_;
    std::unique_ptr<azure::Storage> container_;
    std::map<std::string, Bookmark> bookmarks_; // only surveys use them, one at a time
};

} // namespace stint::engines::batch
