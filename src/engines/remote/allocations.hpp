// Asks a backend for allocations, follows their workers, and gives them back. It knows nothing of jobs.
#pragma once

#include "engines/remote/offers.hpp"

namespace stint::engines::remote {

struct LiveAllocation {
    // It waits for a reading that is newer than it, since a worker's own word comes first.
    struct Verdict {
        TaskSet workers;
        Loss loss;
        os::Tick heard;
        std::uint32_t life = 0; // for a preemption
        std::optional<Instant> ended;
    };

    struct Life {
        os::Tick heard; // its first report
        bool seen_running = false;
        bool cut_off = false;
    };

    enum class Wish : std::uint8_t { Keep, GiveBack, Force };

    protocol::AllocationRecord record;
    Wish wish = Wish::Keep;
    bool is_adopted = false;
    bool maybe_rented = false;
    bool is_over = false; // at the service

    std::optional<os::Tick> unwanted_since;
    TaskSet to_drop;
    std::string remark; // why the service has it waiting
    bool awaits_image = false;
    std::map<std::uint32_t, Life> lives;
    std::vector<Verdict> verdicts;
    Operation operation;

    [[nodiscard]] std::size_t running() const;
    [[nodiscard]] std::size_t waiting() const { return is_over ? 0 : record.unfinished.size() - running(); }
};

class Allocations {
public:
    explicit Allocations(os::ThreadPool& threads) : threads_(&threads) {}

    void note_partitions(const std::vector<Partition>& partitions);
    // `adopted` if it is in the ledger already.
    void add(protocol::AllocationRecord record, bool adopted);
    // It is given back after `grace`, unless that is wished otherwise meanwhile.
    void wish(const std::string& name, LiveAllocation::Wish wish, Duration grace = {});
    void drop_workers(const std::string& name, const TaskSet& workers);
    // It takes no more jobs.
    void stop(const protocol::WorkerId& worker);
    // Call it only when all changes that were collected are on disk.
    void act(const SharedBackend& backend);
    void watch(os::Poller& poller) const;
    void forget_failures();

    [[nodiscard]] Cursors cursors() const;
    void take(const protocol::WorkerId& worker, Cursor place, protocol::WorkerReport report);
    void add_to(Poll& poll) const;
    void take(const std::vector<ServiceJob>& jobs, os::Tick asked);
    // A reading that begins after this is needed.
    [[nodiscard]] std::optional<os::Tick> awaited_reading() const;
    // Those that a reading which began at `asked` has settled.
    std::vector<WorkerEnd> pass_verdicts(os::Tick asked);

    // The names of those whose record has changed, or that are gone.
    std::set<std::string> collect_changes() { return std::exchange(changed_, {}); }
    std::vector<protocol::WorkerUse> collect_ended() { return std::exchange(ended_, {}); }
    [[nodiscard]] const std::map<std::string, LiveAllocation, std::less<>>& all() const { return allocations_; }
    [[nodiscard]] const LiveAllocation* find(std::string_view name) const;
    [[nodiscard]] bool is_alive(const protocol::WorkerId& worker) const;
    [[nodiscard]] os::Tick last_activity() const { return last_activity_; }

private:
    void advance(LiveAllocation& live, const SharedBackend& backend);
    void check_keys(const SharedBackend& backend);
    void rent(LiveAllocation& live, const SharedBackend& backend);
    void give_back(LiveAllocation& live, const SharedBackend& backend);
    void end_all(LiveAllocation& live, Loss loss, Duration lag = {});
    void end_life(const LiveAllocation& live, std::uint32_t index, Instant time);
    void take_status(LiveAllocation& live, const ServiceJob& job, std::uint32_t index, os::Tick asked) const;
    void take_workers(LiveAllocation& live, const ServiceJob& job) const;
    [[nodiscard]] Loss loss_of(const ServiceJob& job) const;
    void note_change(const LiveAllocation& live);

    os::ThreadPool* threads_;
    Backend::Habits habits_;
    std::map<std::string, LiveAllocation, std::less<>> allocations_;
    std::set<std::string> instances_; // the partitions that may need starting
    std::set<std::string> changed_;
    std::vector<protocol::WorkerUse> ended_;
    std::size_t under_way_ = 0;
    os::Tick last_activity_;
    Operation key_check_;
    os::Tick next_key_check_;
    Instant keys_since_;
};

// As of `now`. Its jobs are left for the caller to fill in.
protocol::WorkerUse use_of(const protocol::AllocationRecord& allocation, std::uint32_t index, Instant now);

} // namespace stint::engines::remote
