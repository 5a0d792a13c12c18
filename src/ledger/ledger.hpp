#pragma once

#include "core/notification.hpp"
#include "ledger/database.hpp"
#include "protocol/controller_messages.hpp"
#include "protocol/remote_records.hpp"

namespace stint::ledger {

// Every job there has been. Changes gather in one transaction, which reads see, until `commit` puts
// it on disk. Once anything has failed, `commit` fails too, and undoes them all.
class Ledger {
public:
    // Where a job, or all of an array, has got to.
    struct Standing {
        bool exists = false;
        bool started = false; // or ended without starting
        bool ended = false;
        bool succeeded = false;
        Instant last_start;
        bool ran = false; // any of it
    };
    using Visitor = std::function<void(Job&&)>;

    static Result<Ledger> open(const std::string& path);

    void save(const Job& job);
    void save_step(const Job& job, const Step& step);
    void save_profile(const Job& job, const Profile& profile);
    void save_earlier_run(const Job& job);
    void save_submission(const Job& job, std::string_view token, std::string_view script);
    void save_offer(const protocol::OfferRecord& offer);
    void remove_offer(const std::string& name);
    void save_allocation(const protocol::AllocationRecord& allocation);
    void remove_allocation(const std::string& name);
    void save_worker(const protocol::WorkerUse& worker);
    // What release 0.1.0 kept of the jobs that it had sent. They go with the next commit.
    Result<Words> take_first_form_records();
    void save_engine_name(const Job& job);
    void save_site(const protocol::Site& site);
    void save_drain(const std::string& node, const std::optional<Drain>& drain);
    // Does nothing if its like has been saved before.
    void save_notification(const Notification& notification);
    void mark_sent(const Notification& notification);
    // Drops the scripts and profiles of jobs and arrays that had wholly ended by then. It looks at a few hundred
    // submissions, those after `after`, and gives the last of them if it is worth going on.
    Result<std::optional<JobId>> prune(Instant ended_before, JobId after);
    Result<> commit();

    // Of those that the controller has given.
    Result<JobId> last_id();
    Result<std::optional<JobId>> submitted_as(std::string_view token);
    Result<std::optional<std::string>> script(JobId array_id);
    Result<Words> accounts();
    Result<Drains> drains();
    Result<std::optional<Notification>> first_unsent(Notification::Channel channel);
    // A word that no other ledger has.
    Result<std::string> own_word();
    Result<std::vector<protocol::OfferRecord>> offers();
    Result<std::vector<protocol::AllocationRecord>> allocations();
    Result<std::vector<protocol::WorkerUse>> workers_since(Instant ended);
    Result<Money> cost_of_workers(const std::string& workspace, Instant ended_since);
    Result<std::vector<protocol::Site>> sites();
    // The job that an engine knows by this name; in any workspace, if none is given.
    Result<std::optional<JobId>> named(const std::string& name, const std::string& workspace = {});
    Result<> visit_unfinished(const Visitor& visit);
    Result<> visit_finished_since(Instant since, const Visitor& visit);
    // The records that `ref` covers, finished or not.
    Result<std::vector<Job>> find(const JobRef& ref);
    Result<bool> is_array(JobId id);
    // Of the task if one is given; otherwise of the job with that id and of all the tasks of its array.
    Result<Standing> standing(JobId id, std::optional<TaskIndex> task);
    Result<std::vector<Step>> steps(const Job& job);
    Result<std::vector<Profile>> profiles(const Job& job);
    Result<protocol::HistoryPage> history(const protocol::History& query);

    // For a caller that cannot go on without an answer: the failure surfaces at `commit`.
    template <class T> T or_spoil(Result<T> result) {
        if (!result && health_) health_ = std::unexpected(result.error());
        return std::move(result).value_or(T{});
    }

private:
    explicit Ledger(Database database) : database_(std::move(database)) {}
    void write(std::string_view sql, Database::Values values);
    Result<> visit(std::string_view sql, Database::Values values, const Visitor& visit);
    template <class Record> Result<std::vector<Record>> records(std::string_view sql, Database::Values values = {});
    Result<> add_runs(Job job, const protocol::History& query, std::vector<protocol::Run>& runs);
    Result<std::vector<JobId>> arrays_of(const std::vector<JobRef>& refs);

    Database database_;
    Result<> health_;
    // When an array ends, all that wait for it ask this in turn, and it takes reading every task.
    std::optional<std::pair<JobId, Standing>> last_standing_;
};

} // namespace stint::ledger
