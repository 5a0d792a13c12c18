// The jobs that a node can know of with no controller: those in its queue, its own, and those that it has submitted.
// Calls wait for the store, and come one at a time.
#pragma once

#include "node/context.hpp"
#include "node/queue_view.hpp"

namespace stint::node {

class ClusterView {
public:
    struct Known {
        protocol::OfferKey key;
        Job job;
        protocol::Packing packing;
        std::map<std::uint32_t, protocol::ShareJournal> journals; // by share
        std::set<std::uint32_t> ended;
        std::set<TaskIndex> cancelled;
        bool is_offered = true; // to the workers of this queue
        bool is_kept = false;   // once it has left that
    };

    explicit ClusterView(const Context& context);

    Result<> refresh();
    void add_submitted(const protocol::Offer& offer, bool is_offered);
    void add_result(const protocol::ChildResult& result);

    [[nodiscard]] std::vector<Job> jobs() const;
    // Absent unless workers can judge them all. Settles which terms name whole arrays.
    [[nodiscard]] std::optional<std::vector<protocol::Wait>> waits_of(Job& job) const;
    // Tells the workers that have those jobs, or will, to end them.
    Result<> cancel(const JobRef& ref);
    Result<> announce() { return queue_.announce(); }

private:
    const Context* context_;
    QueueView queue_;
    std::map<std::string, Known> offers_;
};

} // namespace stint::node
