// Stands in for a worker's runners, whose jobs are real processes. It writes to the store what they do, in their order.
// A job takes as many seconds as its name says.
#pragma once

#include "node/context.hpp"
#include "node/worker.hpp"
#include "world.hpp"

#include <deque>
#include <list>

namespace stint::simulation {

class ModelRunner {
public:
    ModelRunner(World& world, node::Assignment assignment, std::uint32_t worker, std::string run);
    ModelRunner(const ModelRunner&) = delete;
    ModelRunner& operator=(const ModelRunner&) = delete;
    // Whatever it still has is cut off.
    ~ModelRunner();

    // False once it has no more to do.
    bool act();
    [[nodiscard]] protocol::ShareId share() const { return context_.assignment.id(); }

private:
    struct Write {
        std::string name;
        std::string bytes;
        std::vector<TaskIndex> ends; // that it puts on record
        std::vector<TaskIndex> reported_ends;
    };

    bool open();
    void read_orders();
    void start_tasks();
    void end_tasks();
    void report();
    void send();
    [[nodiscard]] std::optional<StopCause> stop_of(TaskIndex task) const;
    [[nodiscard]] Runs& runs_of(TaskIndex task) const;

    World* world_;
    FakeStore store_;
    FakeStore patient_store_; // for what a runner asks until it is answered
    node::Context context_{{}};
    bool is_open_ = false;
    bool has_said_all_ = false;
    protocol::Orders orders_;
    std::uint64_t orders_read_ = 0;
    Instant next_orders_;
    std::deque<TaskIndex> waiting_;
    std::vector<TaskIndex> announced_;
    std::map<TaskIndex, Instant> running_; // until then
    std::vector<TaskIndex> unsaved_ends_;
    std::vector<protocol::TaskReport> unreported_;
    std::uint32_t reports_ = 0;
    std::deque<Write> outgoing_;
};

class ModelRunners final : public node::Runners {
public:
    ModelRunners(World& world, std::uint32_t worker, std::string run)
        : world_(&world), worker_(worker), run_(std::move(run)) {}

    void start(const node::Assignment& assignment) override { all_.emplace_back(*world_, assignment, worker_, run_); }
    void kill(const protocol::ShareId& share) override;
    std::vector<node::RunnerEnd> collect() override { return std::exchange(ended_, {}); }
    [[nodiscard]] Bytes free_disk() const override { return {1ULL << 40U}; }

    // True if one has ended.
    bool act();

private:
    World* world_;
    std::uint32_t worker_;
    std::string run_;
    std::list<ModelRunner> all_;
    std::vector<node::RunnerEnd> ended_;
};

} // namespace stint::simulation
