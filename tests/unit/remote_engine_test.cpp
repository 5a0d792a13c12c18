// The remote engine under the dispatcher, with a fake store, backend and clock: see tests/simulation.
#include "os/files.hpp"
#include "protocol/codec.hpp"
#include "support.hpp"
#include "workload.hpp"

namespace stint::simulation {
namespace {

using namespace std::chrono_literals;

class Renting : public testing::Test {
protected:
    Simulation& start(FakeService::Terms terms = {}, std::string_view settings = "") {
        return *(simulation_ = std::make_unique<Simulation>(folder_.path(), 1, terms, settings));
    }

    JobId submit(const Wish& wish) { return simulation_->submit(wish).value(); }
    bool finish() {
        return simulation_->run_until([this] { return simulation_->unfinished() == 0; });
    }
    bool come_to_rest() {
        return simulation_->run_until([this] { return simulation_->is_at_rest(); });
    }
    const Runs& runs_of(JobId job) { return simulation_->world().runs[{job, 0}]; }

private:
    TemporaryFolder folder_{"/dev/shm/"}; // a flush to disk would be most of the time
    std::unique_ptr<Simulation> simulation_;
};

TEST_F(Renting, TheNextJobStartsAtOnceOnTheSameNode) {
    auto& simulation = start();
    submit({});
    ASSERT_TRUE(finish());
    simulation.run_for(1min);
    const auto submitted = os::now();
    const auto second = submit({});
    ASSERT_TRUE(finish());
    EXPECT_LT(runs_of(second).first_began - submitted, 2s);
    EXPECT_EQ(simulation.service().allocations_made(), 1U);
    EXPECT_TRUE(come_to_rest());
}

TEST_F(Renting, WithKeepWarmOffEachJobHasAnAllocation) {
    auto& simulation = start({}, "keep_warm = 0");
    submit({.after = {submit({.cpus = 1})}});
    submit({.cpus = 1});
    ASSERT_TRUE(come_to_rest());
    EXPECT_EQ(simulation.service().allocations_made(), 3U);
}

TEST_F(Renting, NoMoreNodesAreRentedThanTheJobsFill) {
    auto& simulation = start({.nodes = 100});
    for (int job = 0; job < 64; ++job) {
        submit({.length = 60s, .cpus = 1});
        simulation.step();
    }
    const auto submitted = os::now();
    ASSERT_TRUE(finish());
    EXPECT_EQ(simulation.service().allocations_made(), 4U);
    EXPECT_LT(os::now() - submitted, 20s + 60s + 5s);
}

TEST_F(Renting, NoJobWaitsBehindABusyWorkerWhileTheServiceHasANode) {
    auto& simulation = start();
    submit({.length = 30min});
    simulation.run_for(1min);
    const auto submitted = os::now();
    const auto second = submit({});
    ASSERT_TRUE(finish());
    EXPECT_LT(runs_of(second).first_began - submitted, 20s + 3s);
}

TEST_F(Renting, AQueuedAllocationIsGivenBackWhenItsJobIsCancelled) {
    auto& simulation = start({.start_delay = 10min});
    const auto job = submit({});
    simulation.run_for(5s);
    ASSERT_EQ(simulation.service().nodes_in_use(), 1U);
    simulation.control(job, event::Cancel{});
    simulation.run_for(10s);
    EXPECT_TRUE(simulation.is_at_rest());
    EXPECT_EQ(runs_of(job).begun, 0U);
}

TEST_F(Renting, AJobFailsWithTheAllocationThatTheServiceRefusesForIt) {
    auto& simulation = start();
    simulation.service().refuse("no quota");
    const auto job = submit({});
    ASSERT_TRUE(come_to_rest());
    const auto ended = simulation.find(job).at(0);
    EXPECT_EQ(std::pair(ended.state, ended.note), std::pair(State::Failed, std::string("no quota")));
}

TEST_F(Renting, AnIdleWorkerMakesWayForAJobThatItCannotRun) {
    start({.nodes = 1});
    submit({});
    ASSERT_TRUE(finish());
    const auto submitted = os::now();
    const auto exclusive = submit({.is_exclusive = true});
    ASSERT_TRUE(finish());
    EXPECT_LT(runs_of(exclusive).first_began - submitted, 20s + 3s);
}

TEST_F(Renting, AChainAndAnArraysSumRunWithNoController) {
    auto& simulation = start();
    auto last = submit({.cpus = 1, .tasks = 40});
    for (int link = 0; link < 4; ++link) last = submit({.after = {last}});
    simulation.run_for(3s);
    simulation.kill_controller();
    ASSERT_TRUE(simulation.run_until([&] { return simulation.service().is_idle(); }));
    EXPECT_TRUE(runs_of(last).has_ended);
    simulation.start_controller();
    ASSERT_TRUE(come_to_rest());
    EXPECT_EQ(simulation.find(last).at(0).state, State::Completed);
    EXPECT_EQ(simulation.service().allocations_made(), 1U);
    EXPECT_EQ(simulation.world().violations, Words{});
}

TEST_F(Renting, WorkThatIsOfferedAsAWorkerLeavesStillRuns) {
    auto& simulation = start({.start_delay = 1s}, "keep_warm = 5");
    for (auto pause = 3500ms; pause < 6s; pause += 100ms) {
        submit({});
        ASSERT_TRUE(finish());
        simulation.run_for(pause);
        const auto job = submit({});
        ASSERT_TRUE(
            simulation.run_until([&] { return simulation.engine().is_secured(*simulation.queue().find(job)); }));
        simulation.kill_controller();
        ASSERT_TRUE(simulation.run_until([&] { return simulation.service().is_idle(); }));
        EXPECT_EQ(runs_of(job).begun, 1U) << pause;
        simulation.start_controller();
    }
}

TEST_F(Renting, AJobIsRequeuedIfItsStoppedWorkerIsPreemptedUnseen) {
    auto& simulation = start();
    const auto job = submit({.length = 10min});
    simulation.run_for(1min);
    simulation.kill_controller();
    auto& blobs = simulation.world().blobs;
    const auto manifest =
        std::ranges::find_if(blobs, [](const auto& blob) { return blob.first.ends_with("/manifest"); });
    ASSERT_NE(manifest, blobs.end());
    blobs[os::parent_directory(manifest->first) + "/stop"] = "stop";
    simulation.service().preempt_any();
    simulation.run_for(2min);
    simulation.start_controller();
    ASSERT_TRUE(come_to_rest());
    const auto ended = simulation.find(job).at(0);
    EXPECT_EQ(std::pair(ended.state, ended.restarts), std::pair(State::Completed, 1U));
}

TEST_F(Renting, AnIdleWorkersRequestsDoNotGrowWithHistory) {
    auto& simulation = start({.nodes = 1}, "keep_warm = 600");
    const auto idle_minute_after = [&](int jobs) {
        for (int job = 0; job < jobs; ++job) submit({.cpus = 1});
        EXPECT_TRUE(finish());
        simulation.run_for(1min);
        const auto before = simulation.service().requests();
        simulation.run_for(1min);
        const auto after = simulation.service().requests();
        return std::tuple(after.reads - before.reads, after.writes - before.writes, after.lists - before.lists);
    };
    const auto first = idle_minute_after(1);
    EXPECT_EQ(idle_minute_after(300), first);
    EXPECT_EQ(std::get<1>(first), 0U);
    EXPECT_LE(simulation.world().blobs.size(), 3U); // its manifest, its life, and the queue's version
}

TEST_F(Renting, ALinkIsRenewedOnceItIsADayOld) {
    auto& simulation = start();
    submit({.length = 48h});
    simulation.run_for(1min);
    const auto time_left_after = [&](Duration time) {
        simulation.world().pass(time);
        simulation.run_for(1s);
        const auto& blobs = simulation.world().blobs;
        const auto stored =
            std::ranges::find_if(blobs, [](const auto& blob) { return blob.first.ends_with("manifest"); });
        const auto manifest = protocol::decode<protocol::Manifest>(stored->second).value_or(protocol::Manifest{});
        return std::chrono::round<std::chrono::hours>(manifest.link.expires - os::now());
    };
    EXPECT_EQ(time_left_after(23h), std::chrono::days(7) - 23h);
    EXPECT_EQ(time_left_after(2h), std::chrono::days(7));
}

TEST_F(Renting, TheBudgetCountsWhatIsSpentAndWhatJobsCouldSpend) {
    auto& simulation = start({}, "budget = 3.3"); // a node is $1 an hour, and a job may take an hour more than it does
    for (int job = 0; job < 2; ++job) submit({.length = 30min});
    EXPECT_FALSE(simulation.submit({}));
    ASSERT_TRUE(come_to_rest());
    EXPECT_FALSE(simulation.submit({.length = 90min}));
    EXPECT_TRUE(simulation.submit({.length = 60min}));
}

TEST(Simulation, ASeedAlwaysGivesTheSameRun) {
    const auto run = [] { return run_workload(TemporaryFolder("/dev/shm/").path(), {.jobs = 200}); };
    EXPECT_EQ(run(), run());
}

TEST(Simulation, EachJobRunsExactlyOnceThroughEveryMishap) {
    for (const auto seed : {1U, 2U}) {
        const TemporaryFolder folder("/dev/shm/");
        const auto found = run_workload(folder.path(), {.seed = seed});
        EXPECT_EQ(found.violations, Words{}) << seed;
        EXPECT_GT(found.completed, 1500U);
        EXPECT_GT(std::min(found.runs_cut_off, found.controller_kills), 0U);
    }
}

} // namespace
} // namespace stint::simulation
