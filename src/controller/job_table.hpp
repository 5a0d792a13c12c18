#pragma once

#include "controller/dependencies.hpp"
#include "engines/engine.hpp"

namespace stint::controller {

// Keeps the queue and the ledger in step, and carries each change on to the jobs that wait for it.
class JobTable {
public:
    // `fits` says whether a job could run on its cluster, were that idle.
    JobTable(ledger::Ledger ledger, std::function<bool(const JobSpec&)> fits)
        : ledger_(std::move(ledger)), fits_(std::move(fits)) {}

    // Reads the unfinished jobs, in place of whatever was in memory.
    Result<> load();

    JobId new_id() { return reserve_ids(1); }
    // Gives the first.
    JobId reserve_ids(std::uint32_t count);
    // It is shown each job that asks for mail, once that is stored, and told whether it has just started.
    using Observer = std::function<void(const Job& job, bool has_begun, Instant now)>;
    void observe_by(Observer observer) { observer_ = std::move(observer); }

    // Records a new or changed job.
    void store(Job job, Instant now);
    // As `store`, for one whose dependencies were just admitted: some are a matter for the jobs that they name.
    void enter(Job job, Instant now);
    // Gives some of a folded record's tasks a record of their own, and returns it, still to be stored.
    Job split(JobId id, const TaskSet& tasks);
    // As `split`, for one task that is to become a job in its own right.
    Job single_out(JobId id, TaskIndex task);
    // Looks again at the pending jobs that changes, or the clock, may have freed.
    void settle(Instant now);
    void review_all() {
        queue_.visit([this](const Job& job) { to_review_.insert(job.id); });
    }

    void pack() { queue_.pack(); }
    // Its computes may have changed.
    void review_unsent(const std::string& workspace);
    // The job is being queued by its engine, which may then take those that wait for it too.
    void review_dependents_ahead(const Job& job);
    // The jobs that wait only for others, and that their engine has not yet been offered as they now stand.
    std::set<JobId> collect_ahead() { return std::exchange(ahead_, {}); }
    // For each of the engines' names, one of its jobs that has changed since the last call.
    std::map<std::string, Job> collect_touched() { return std::exchange(touched_, {}); }

    // The ids of the jobs that have changed since the last call, and of their arrays.
    std::set<JobId> collect_changed() { return std::exchange(changed_, {}); }

    [[nodiscard]] const Queue& queue() const { return queue_; }
    [[nodiscard]] ledger::Ledger& ledger() { return ledger_; }
    [[nodiscard]] DependencyResolver resolver() { return {queue_, ledger_}; }

private:
    bool reconsider(Job& job, Instant now);
    void put(Job job);
    void wake_dependents(const Job& job, Instant now);
    void hand_on(const Job& job, const Dependency& reversed, Instant now);
    void wake_rivals(JobId id, Instant now);
    void wake_namesakes(const std::string& name);
    void review(JobId id, Instant now);

    ledger::Ledger ledger_;
    std::function<bool(const JobSpec&)> fits_;
    Observer observer_;
    Queue queue_;
    JobId last_id_{};
    std::set<JobId> to_review_;
    std::set<JobId> ahead_;
    std::set<JobId> changed_;
    std::map<std::string, Job> touched_;
};

} // namespace stint::controller
