// A service that rents whole nodes, as Azure ML does, and runs the real worker on each.
#pragma once

#include "engines/remote/backend.hpp"
#include "model_runner.hpp"

namespace stint::simulation {

class FakeService {
public:
    struct Terms {
        std::uint32_t nodes = 4;
        std::uint32_t cpus = 16;
        Seconds start_delay{20};
    };

    FakeService(World& world, Terms terms) : world_(&world), terms_(terms) {}

    void act();
    // One running worker loses its node, and is started again later.
    void preempt_any();
    void refuse(std::string why) { refusal_ = std::move(why); }

    [[nodiscard]] Partition partition() const;
    // What a controller reaches it by.
    engines::remote::Opener opener();

    [[nodiscard]] std::size_t allocations_made() const { return allocations_.size(); }
    [[nodiscard]] std::size_t nodes_in_use() const { return nodes_.size(); }
    [[nodiscard]] std::size_t most_workers() const { return most_workers_; }
    [[nodiscard]] bool is_idle() const { return nodes_.empty() && queue_.empty(); }
    // By the workers that are running.
    [[nodiscard]] Requests requests() const;

private:
    class Backend;
    class Connection;

    struct Allocation {
        std::string manifest; // its name in the store
        std::string compute;
        std::uint32_t at_once = 1;
        std::uint32_t on_nodes = 0;
        std::vector<ServiceJob> workers;
        bool is_sweep = false;
    };

    struct Slot {
        Allocation* allocation = nullptr;
        std::uint32_t index = 0;

        [[nodiscard]] ServiceJob& job() const { return allocation->workers[index]; }
    };

    struct Node {
        Slot slot;
        Instant ready;
        std::unique_ptr<FakeStore> store;
        std::unique_ptr<ModelRunners> runners;
        std::unique_ptr<node::Worker> worker;
    };

    void add(const protocol::AllocationRecord& record, std::string manifest);
    void cancel(const std::string& name);
    [[nodiscard]] std::vector<ServiceJob> jobs_of(const protocol::AllocationRecord& record) const;
    // False once the node is free.
    bool run(Node& node);

    World* world_;
    Terms terms_;
    std::string refusal_;
    std::map<std::string, Allocation> allocations_;
    std::list<Slot> queue_;
    std::list<Node> nodes_;
    std::size_t most_workers_ = 0;
};

} // namespace stint::simulation
