// A worker by itself, with a fake store and clock. The tests do the controller's part, and the runners'.
#include "node/worker.hpp"

#include "core/containers.hpp"
#include "protocol/codec.hpp"
#include "support.hpp"
#include "world.hpp"

namespace stint::node {
namespace {

using namespace std::chrono_literals;
using protocol::Demand;

class NotingRunners final : public Runners {
public:
    void start(const Assignment& assignment) override { started.push_back(assignment); }
    void kill(const protocol::ShareId& share) override { ended.push_back({share, 1, "killed"}); }
    std::vector<RunnerEnd> collect() override { return std::exchange(ended, {}); }
    [[nodiscard]] Bytes free_disk() const override { return {1000}; }

    std::vector<Assignment> started;
    std::vector<RunnerEnd> ended;
};

Demand cpus(std::uint32_t count) { return {.is_whole = false, .cpus = count, .time = 1h}; }

class Working : public testing::Test {
protected:
    struct Node {
        Node(simulation::World& world, const protocol::Manifest& manifest)
            : store(world), worker(store, runners, manifest, {}) {}

        simulation::FakeStore store;
        NotingRunners runners;
        Worker worker;
    };

    protocol::OfferKey offer(const Demand& demand) {
        world().pass(1ms);
        protocol::OfferKey key{protocol::offer_name("stint-a", JobId{1}, os::now()), "q", true};
        world().blobs[mail_.open(key)] = protocol::encode(protocol::Offer{.demand = demand, .key = key});
        world().blobs[mail_.queue_version("q")] = key.name;
        return key;
    }

    Node& rent(const protocol::OfferKey& first, const std::string& name = "one") {
        const protocol::Manifest manifest{.allocation = name,
                                          .machine = {.cpus = 4},
                                          .first = first,
                                          .keep_warm = 2min,
                                          .time_limit = 3h,
                                          .mail = mail_.root};
        world().blobs[mail_.manifest(name)] = protocol::encode(manifest);
        return nodes_.emplace_back(world(), manifest);
    }

    void order(const protocol::QueueOrders& orders) {
        world().blobs[mail_.queue_orders("q")] = protocol::encode(orders);
        world().blobs[mail_.queue_version("q")] = os::random_word();
    }

    void run_for(Duration time) {
        for (const auto end = os::now() + time; os::now() < end; world().pass(100ms)) {
            for (auto& node : nodes_) {
                if (!node.runners.ended.empty() || os::tick() >= node.worker.next_turn()) node.worker.act();
            }
        }
    }

    static void finish(Node& node, std::size_t which) {
        node.runners.ended.push_back({node.runners.started.at(which).id()});
    }
    void preempt_all() { nodes_.clear(); }
    simulation::World& world() { return world_; }
    [[nodiscard]] const protocol::MailPaths& mail() const { return mail_; }

private:
    simulation::World world_{1};
    protocol::MailPaths mail_{"mail/"};
    std::list<Node> nodes_;
};

TEST_F(Working, JobsThatStateTheirSizeShareANodeAndNoCpu) {
    auto& node = rent(offer(cpus(1)));
    offer(cpus(2));
    const auto too_large = offer(cpus(2));
    offer(cpus(1));
    run_for(1s);
    std::vector<std::uint32_t> used;
    for (const auto& assignment : node.runners.started) add_all(used, assignment.cpus);
    EXPECT_EQ(used, (std::vector<std::uint32_t>{0, 1, 2, 3}));
    finish(node, 1);
    run_for(1s);
    EXPECT_EQ(node.runners.started.back().key.name, too_large.name);
    EXPECT_EQ(node.runners.started.back().cpus, (std::vector<std::uint32_t>{1, 2}));
}

TEST_F(Working, AJobThatStatesNoSizeWaitsForTheWholeNode) {
    auto& node = rent(offer(cpus(1)));
    offer({.time = 1h});
    run_for(6min);
    offer(cpus(1)); // too late to overtake it
    run_for(1s);
    ASSERT_EQ(node.runners.started.size(), 1U);
    finish(node, 0);
    run_for(1s);
    ASSERT_EQ(node.runners.started.size(), 2U);
    EXPECT_TRUE(node.runners.started[1].cpus.empty());
}

TEST_F(Working, ItTakesNoJobThatCouldOutlastItsAllocation) {
    auto& node = rent(offer(cpus(1)));
    offer({.is_whole = false, .cpus = 1, .time = 4h});
    offer({.is_whole = false, .cpus = 1});
    run_for(1min);
    EXPECT_EQ(node.runners.started.size(), 1U);
}

TEST_F(Working, ItLeavesByItselfAfterKeepWarm) {
    auto& node = rent(offer(cpus(1)));
    run_for(10min);
    finish(node, 0);
    run_for(119s);
    EXPECT_FALSE(node.worker.end());
    run_for(2s);
    EXPECT_EQ(node.worker.end().value_or(1).value_or(1), 0);
}

TEST_F(Working, ItLeavesAtOnceWhenOthersWaitForItsNode) {
    auto& node = rent(offer(cpus(1)));
    run_for(1s);
    finish(node, 0);
    order({.yields_after = os::now()});
    offer(cpus(1));
    run_for(1s);
    EXPECT_TRUE(node.worker.end());
    EXPECT_EQ(node.runners.started.size(), 1U);
}

TEST_F(Working, ItLeavesEvenIfTheStoreHasGone) {
    auto& node = rent(offer(cpus(1)));
    run_for(1s);
    world().faults.failure = 1;
    finish(node, 0);
    run_for(3min);
    EXPECT_TRUE(node.worker.end());
}

TEST_F(Working, OfSeveralOnlyOneTakesEachJobThoughRepliesAreLost) {
    world().faults = {.failure = 0.2, .lost_reply = 0.3};
    const auto first = offer(cpus(1));
    std::vector<Node*> nodes;
    for (const auto* name : {"a", "b", "c", "d", "e"}) nodes.push_back(&rent(offer(cpus(1)), name));
    for (int more = 0; more < 14; ++more) offer(cpus(1));
    run_for(10min);
    std::multiset<std::string> started;
    for (const auto* node : nodes) {
        for (const auto& assignment : node->runners.started) started.insert(assignment.key.name);
    }
    EXPECT_EQ(std::set(started.begin(), started.end()).size(), started.size());
    EXPECT_GE(started.size(), 16U); // one may have found all taken, and left
    EXPECT_TRUE(started.contains(first.name));
}

TEST_F(Working, AfterAPreemptionItTakesUpWhatItHadNotFinished) {
    const auto first = offer(cpus(1));
    const auto done = offer(cpus(1));
    const auto cut_off = offer(cpus(1));
    rent(first);
    run_for(1s);
    world().blobs[mail().end(done, 0)] = "";
    preempt_all();
    auto& other = rent(first, "two");
    auto& node = rent(first);
    run_for(1s);
    EXPECT_TRUE(other.runners.started.empty());
    ASSERT_EQ(node.runners.started.size(), 2U);
    EXPECT_EQ(node.runners.started[1].key.name, cut_off.name);
    EXPECT_TRUE(node.runners.started[1].may_have_begun);
}

} // namespace
} // namespace stint::node
