#pragma once

#include "azure/batch_records.hpp"
#include "azure/session.hpp"
#include "azure/storage.hpp"
#include "core/cloud.hpp"

namespace stint::azure {

std::string batch_account_id(const WorkspaceAddress& address);

// Batch accounts, as one identity sees them. Each is named by its ARM id. Every call is safe to repeat.
class Batch {
public:
    struct JobName {
        std::string account;
        std::string id;
    };

    struct TaskFile {
        std::string name; // below the task's folder, with its node's separators
        std::uint64_t size = 0;
    };

    explicit Batch(Session session) : session_(std::move(session)) {}

    [[nodiscard]] const Session& session() const { return session_; }
    Result<BatchAccount> account(const std::string& id);
    Result<std::vector<Partition>> partitions(const std::string& account);
    // The answer of vmSizes, or null for an identity that may not ask.
    Result<std::shared_ptr<const Json>> sizes(const std::string& account, const std::string& location);
    [[nodiscard]] Result<StorageAccount> storage_account(const std::string& id) const;

    // Busy while the account has as many active jobs as it may.
    Result<> add_job(const JobName& job, const Json& body);
    // At most `tasks_at_once`. Succeeds also if the job is over.
    Result<> add_tasks(const JobName& job, Json tasks);
    // A job with no tasks counts as done, so this comes after them.
    Result<> end_when_done(const JobName& job);
    // These two succeed if it has ended already, or never was.
    Result<> terminate(const JobName& job);
    Result<> terminate_task(const JobName& job, const std::string& task);

    Result<Words> unfinished_jobs(const std::string& account, const std::string& prefix);
    Result<Phase> phase_of(const JobName& job);
    // Those whose state has changed since then.
    Result<std::vector<BatchTask>> tasks(const JobName& job, std::optional<Instant> since);
    // From a task's folder on its node. Empty if there is no more, or no such file.
    Result<std::string> read_file(const JobName& job, const std::string& task, std::string_view name,
                                  std::uint64_t offset);
    // These two fail once the node has gone, or has cleared the task's folder away.
    Result<std::vector<TaskFile>> all_files(const JobName& job, const std::string& task);
    Result<std::string> read_rest(const JobName& job, const std::string& task, const TaskFile& file,
                                  std::uint64_t offset);

    static constexpr std::size_t tasks_at_once = 100;

private:
    friend class Pools;

    [[nodiscard]] Result<Json> arm(std::string_view method, const std::string& path, std::string_view version) const;
    // `target` is a path and perhaps a query, or a link that an answer gave.
    Result<std::string> call(const std::string& account, std::string_view method, const std::string& target,
                             const std::string& body = {}, Environment headers = {});
    Result<std::vector<Json>> list(const std::string& account, std::string target);
    Result<std::vector<TaskFile>> list_files(const JobName& job, const std::string& task, std::string_view query);

    Session session_;
    std::mutex mutex_; // for what follows
    std::map<std::string, BatchAccount> accounts_;
    std::map<std::string, std::shared_ptr<const Json>> sizes_; // by location
};

} // namespace stint::azure
