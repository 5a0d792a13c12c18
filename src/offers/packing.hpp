// How jobs are fitted to a backend's nodes, and what that can cost.
#pragma once

#include "core/error.hpp"
#include "protocol/mail.hpp"

namespace stint::offers {

// Gives the job as many nodes as its tasks need.
void spread(Resources& resources, const MachineKind& machine);
Result<> check_fit(const Partition& partition, const JobSpec& spec);
// That is part of it.
Result<> check_quota(const Partition& partition, const JobSpec& spec);
// For all of the job's tasks, which may be more than one offer can take.
protocol::Packing pack(const Job& job, const Partition& partition);
// In one offer.
std::uint32_t most_shares(const Job& job, const Partition& partition);
protocol::Demand demand_of(const Job& job, const protocol::Packing& packing, Seconds kill_wait);
// What each task pays for, in nodes, on each of its nodes. Those on one node never add up to more than it.
double part_of_node(const protocol::Packing& packing, const protocol::Demand& demand);
// The workers of a queue can run each other's jobs.
std::string queue_of(const JobSpec& spec, const protocol::Packing& packing);
// Must it have an allocation to itself, whatever the settings?
bool needs_own_allocation(const JobSpec& spec, const Partition& partition);
// What a node with no agent can run: a script that is one line, but for comments.
std::optional<std::string> only_command(std::string_view script);
// If every task used all its time. Absent if there is no time limit, or no price.
std::optional<Money> most_cost(const Job& job, const protocol::Packing& packing);
// Of all its workers, for that long.
std::optional<Money> cost_of_workers(const Job& job, const protocol::Packing& packing, std::optional<Seconds> time);

// What a worker has free.
class Room {
public:
    explicit Room(const MachineKind& machine, bool shares_node = true)
        : cpus_(machine.cpus), memory_(machine.memory), gpus_(machine.gpus), shares_node_(shares_node) {}

    [[nodiscard]] bool fits(const protocol::Demand& demand) const;
    void take(const protocol::Demand& demand);
    [[nodiscard]] bool is_full() const { return cpus_ == 0; }

private:
    [[nodiscard]] bool takes_all(const protocol::Demand& demand) const {
        return demand.is_whole || (demand.has_copy && !shares_node_);
    }

    std::uint32_t cpus_;
    Mebibytes memory_;
    std::uint32_t gpus_;
    bool shares_node_;
    bool is_empty_ = true;
};

} // namespace stint::offers
