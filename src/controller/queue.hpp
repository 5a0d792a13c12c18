#pragma once

#include "core/job.hpp"

#include <functional>
#include <map>
#include <memory>
#include <set>

namespace stint::controller {

// A workspace and an identity; both are empty for this machine.
using EngineKey = std::pair<std::string, std::string>;

inline EngineKey key_of(const JobSpec& spec) { return {spec.cloud.workspace, spec.cloud.identity}; }

// The unfinished jobs, indexed so that no decision has to look at them all.
class Queue {
public:
    // Lower goes first.
    struct Rank {
        std::int32_t nice = 0;
        JobId array_id{};
        TaskIndex task = 0;
        JobId id{};
        auto operator<=>(const Rank&) const = default;
    };
    // Jobs that ask this machine for the same can start, or not, alike.
    struct Shape {
        std::uint32_t cpus = 0; // on each node
        std::uint64_t rest = 0; // a hash
        auto operator<=>(const Shape&) const = default;
    };

    // Of finished tasks.
    struct Tally {
        std::uint32_t all = 0;
        std::uint32_t started = 0;
        std::uint32_t succeeded = 0;

        void add(const Job& job);
    };
    // The unfinished records of one submission.
    struct Family {
        std::set<JobId> members;
        std::uint32_t active = 0;
        std::uint32_t suspended = 0; // among the active
        std::uint32_t pending = 0;   // tasks that are not held
        std::uint32_t held = 0;
        bool is_array = false;
        // Whoever needs it reads it from the ledger, once; the queue then keeps it up to date.
        mutable std::optional<Tally> finished;
    };

    static Rank rank(const Job& job);
    // Can its verdict still change? A count or a rival that is in order now may not be later.
    static bool is_open(const Dependency& term);

    // Adds or replaces the record; a finished one leaves. References to it do not survive.
    void put(Job job);

    // Keeps the plain jobs that wait for this machine encoded, in a third of the memory, until they are next
    // needed. No reference to a record survives it.
    void pack();

    [[nodiscard]] const Job* find(JobId id) const;
    [[nodiscard]] std::vector<JobId> find(const JobRef& ref) const;
    [[nodiscard]] const Family* family(JobId array_id) const;
    // In order of id. `on_packed`, if given, gets the packed jobs as they are, with their reasons.
    void visit(const std::function<void(const Job&)>& on_job,
               const std::function<void(JobId, std::string_view, Reason)>& on_packed = {}) const;
    // The active jobs that were given a placement, and not queued by their engine.
    [[nodiscard]] std::vector<const Job*> placed() const { return all_of(placed_); }
    // Those that reached a workspace by other means.
    [[nodiscard]] std::vector<const Job*> foreign() const { return all_of(foreign_); }
    // The records that an engine has under this name.
    [[nodiscard]] std::vector<JobId> sent(std::string_view name) const;
    // The one among them that has this member, whose own id would be `id`.
    [[nodiscard]] const Job* member(std::string_view name, JobId id, TaskIndex member) const;
    // Is a job of this name, from another submission, under way?
    [[nodiscard]] bool has_busy_namesake(const Job& job) const;
    // The unfinished jobs of its name from earlier submissions, but for those that the last of them waits for.
    [[nodiscard]] std::vector<JobId> namesakes_before(const Job& job) const;
    // The pending jobs that wait only for that engine to take them.
    [[nodiscard]] const std::set<Rank>& ready(const EngineKey& engine) const { return ready_[engine]; }
    // Those of this machine again.
    [[nodiscard]] const std::map<Shape, std::set<Rank>>& ready_by_shape() const { return ready_by_shape_; }
    [[nodiscard]] bool is_throttled(const Job& job) const;
    // The jobs with an open dependency on this id.
    [[nodiscard]] std::vector<JobId> dependents(JobId id) const;
    // Those of them that a change of this one task can concern, while its array is unfinished.
    [[nodiscard]] std::vector<JobId> dependents_of_task(JobId array_id, TaskIndex task) const;
    // Those of them that count its tasks.
    [[nodiscard]] std::vector<JobId> counting(JobId id) const;
    // The singletons of the first submission of that name, from `array_id` on, that has any.
    [[nodiscard]] std::vector<JobId> next_singletons(const std::string& name, JobId array_id) const;
    // For a job that still waits for many others: judges only its terms that name the changed job, and in place. The
    // ledger can do without such verdicts, as they are reached again on loading. False if it needs a whole review.
    bool settle_terms(JobId waiting, const Job& changed,
                      const std::function<Dependency::Verdict(const Job&, Dependency)>& judge);
    // The oldest submission that has an unfinished job of this name.
    [[nodiscard]] std::optional<JobId> first_named(const std::string& name) const;
    // The next time at which a pending job's standing changes by the clock alone.
    [[nodiscard]] std::optional<Instant> next_alarm() const;
    [[nodiscard]] std::vector<JobId> alarms_due(Instant now) const;

private:
    struct Entry {
        std::unique_ptr<Job> job; // or else
        std::string packed;
        Reason reason = Reason::None;
    };

    // A long list of dependencies that needs all its terms, or any.
    struct LongList {
        Dependency::Verdict undecisive{};
        std::set<std::tuple<JobId, std::optional<TaskIndex>, std::size_t>> open; // with their places
    };
    static std::optional<LongList> long_list_of(const Dependencies& dependencies);

    void index_waiting(const Job& job, bool present);
    [[nodiscard]] const Job& at(JobId id) const { return unpack(id, jobs_.at(id)); }
    const Job& unpack(JobId id, Entry& entry) const;
    void index(const Job& job, bool present);
    [[nodiscard]] std::vector<const Job*> all_of(const std::set<JobId>& ids) const;

    mutable std::map<JobId, Entry> jobs_;
    mutable std::set<JobId> packable_;
    std::map<JobId, Family> families_;
    std::set<JobId> placed_;
    std::set<JobId> foreign_;
    mutable std::map<EngineKey, std::set<Rank>> ready_;
    std::set<std::tuple<std::string_view, bool, JobId>> sent_; // folded records first; the text is the job's own
    std::set<std::tuple<std::string_view, JobId, JobId>> busy_names_;
    std::set<std::pair<JobId, JobId>> dependents_;
    std::set<std::pair<JobId, JobId>> counting_;
    std::set<std::tuple<JobId, std::optional<TaskIndex>, JobId>> task_dependents_; // with no task, of every one
    std::set<std::tuple<std::string, JobId, JobId>> singletons_;
    std::map<JobId, LongList> long_lists_;
    std::map<Shape, std::set<Rank>> ready_by_shape_;
    std::set<std::tuple<std::string, JobId, JobId>> names_;
    std::set<std::pair<Instant, JobId>> alarms_;
};

} // namespace stint::controller
