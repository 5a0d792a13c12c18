// Matches allocations to offers: rents for those that no worker will take at once, gives back what is not needed, and
// has idle workers make way for others' jobs.
#pragma once

#include "engines/remote/allocations.hpp"
#include "engines/remote/refresh.hpp"

namespace stint::engines::remote {

class Provisioner {
public:
    using PartitionFinder = std::function<const Partition*(const std::string&)>;

    Provisioner(os::ThreadPool& threads, Offers& offers, Allocations& allocations, PartitionFinder partition)
        : threads_(&threads), offers_(&offers), allocations_(&allocations), find_partition_(std::move(partition)) {}

    // Its workers should look at the queue again.
    void announce(const std::string& queue);
    // All that the service has on the partitions of our allocations, as of now.
    void note_jobs(const std::vector<ServiceJob>& jobs);
    void take(const WorkerEnd& end);
    // `readings` are those of the reports.
    void act(const SharedBackend& backend, Refresh& readings);
    void watch(os::Poller& poller) const;

    // Does a job wait for its turn on a worker, because its partition is thought to have no more nodes?
    [[nodiscard]] bool lacks_nodes() const { return lacks_nodes_; }
    // Will it run even if this machine is switched off now?
    [[nodiscard]] bool is_secured(const LiveOffer& offer, Refresh& readings) const;
    // The allocation that it waits for, if any.
    [[nodiscard]] const LiveAllocation* allocation_for(const LiveOffer& offer) const;

private:
    struct Queue {
        bool needs_announcing = false;
        std::optional<protocol::QueueOrders> told = protocol::QueueOrders{}; // absent if that is not known
        bool has_adopted = false;
        protocol::QueueOrders desired;
        Operation operation;
        os::Backoff renting{std::chrono::minutes(10)}; // after a worker has failed to start
        std::vector<const LiveOffer*> open;            // only during `act`
        std::vector<const LiveAllocation*> allocations;
    };

    struct Planned {
        protocol::WorkerId worker;
        std::optional<os::Tick> has_room_since; // on a worker that runs
        bool is_passed_over = false;
    };

    // Others' nodes on a partition.
    struct Foreign {
        std::size_t nodes = 0;
        bool some_wait = false;
    };

    void rent_for(const LiveOffer& offer, const Partition& partition);
    void size_queue(Queue& queue, std::map<std::string, Planned>& planned);
    void note_contention();
    void review(const LiveAllocation& live, bool is_planned, Refresh& readings);
    void tell(const std::string& key, Queue& queue, const SharedBackend& backend);

    os::ThreadPool* threads_;
    Offers* offers_;
    Allocations* allocations_;
    PartitionFinder find_partition_;
    std::map<std::string, Queue> queues_;
    std::map<std::string, Planned> planned_; // by offer
    std::map<std::string, Foreign> foreign_; // by partition
    bool lacks_nodes_ = false;
};

} // namespace stint::engines::remote
