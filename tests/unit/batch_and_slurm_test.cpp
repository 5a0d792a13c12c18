#include "engines/slurm/listings.hpp"
#include "offers/packing.hpp"
#include "support.hpp"

namespace stint::engines {
namespace {

Partition pool_of(std::uint32_t slots, bool is_windows = false) {
    return {.machine = {.cpus = 16, .gpus = 4, .memory = {32'000}},
            .service = Service::Batch,
            .pool = Pool{.slots = slots, .is_windows = is_windows}};
}

TEST(Packing, TasksOnABatchNodeNeverNeedMoreThanItHas) {
    EXPECT_TRUE(rc::check([] {
        const auto partition = pool_of(*rc::gen::inRange(1U, 65U));
        const Resources wanted{.cpus_per_task = *rc::gen::inRange(1U, 17U), .gpus = *rc::gen::inRange(0U, 5U)};
        const auto packing = offers::pack({.spec = {.resources = wanted}}, partition);
        RC_ASSERT(packing.sharers >= 1U);
        RC_ASSERT(packing.sharers == partition.pool.value_or(Pool{}).slots / packing.pool_slots);
        RC_ASSERT(packing.sharers * wanted.cpu_count() <= 16U);
        RC_ASSERT(packing.sharers * wanted.gpus <= 4U);
    }));
}

TEST(Packing, ABatchJobHasNoMoreTasksThanAnArraysLimit) {
    EXPECT_TRUE(rc::check([] {
        const auto count = *rc::gen::inRange(2U, 50'000U);
        const auto limit = *rc::gen::inRange(1U, 200U);
        const auto partition = pool_of(4, *rc::gen::arbitrary<bool>());
        Job job{.array = ArrayShape{.throttle = limit}, .folded = {{{0, count - 1}}}};
        job.folded =
            job.folded.slice(0, offers::most_shares(job, partition) * offers::pack(job, partition).tasks_per_share);
        const auto packing = offers::pack(job, partition);
        RC_ASSERT(packing.shares * packing.slots <= limit);
        RC_ASSERT(packing.shares * packing.tasks_per_share >= job.folded.size());
    }));
}

TEST(Packing, TasksSpreadUntilTheirMemoryAndGpusFit) {
    const auto nodes = [](Resources wanted) {
        offers::spread(wanted, pool_of(1).machine);
        return wanted.nodes;
    };
    EXPECT_EQ(nodes({.tasks = 20}), 2U);
    EXPECT_EQ(nodes({.tasks = 8, .memory = MemoryRequest{{10'000}, MemoryRequest::Per::Cpu}}), 3U);
    EXPECT_EQ(nodes({.tasks = 6, .gpus = 12, .gpus_in_all = true}), 3U);
    EXPECT_EQ(nodes({.tasks = 6, .memory = MemoryRequest{{64'000}}}), 1U); // no number would do
}

TEST(SlurmListings, APartitionIsAsLargeAsItsLargestNodes) {
    const auto partitions = slurm::parse_partitions(
        {{"g1", "gpu*", "up", "2-00:00:00", "n/a", "64", "512000", "N/A", "8/56/0/64", "mixed",
          "gpu:a100:4(S:0-1),shard:8", "ib,a100"},
         {"g2", "gpu*", "up", "2-00:00:00", "n/a", "128", "256000+", "9", "0/0/128/128", "down*", "(null)", "(null)"},
         {"c1", "cloud", "down", "infinite", "1:00:00", "2", "1", "1", "0/2/0/2", "idle~", "(null)", "(null)"}});
    ASSERT_EQ(partitions.size(), 2U);
    const auto& gpu = partitions[0];
    EXPECT_TRUE(gpu.is_default && gpu.is_up && !gpu.default_time);
    EXPECT_EQ(std::tuple(gpu.name, gpu.machine.cpus, gpu.machine.gpus, gpu.machine.memory.count),
              std::tuple("gpu", 128U, 4U, 512'000U));
    EXPECT_EQ(gpu.longest_time, std::chrono::days(2));
    EXPECT_EQ(gpu.nodes[1].power, Node::Power::Down);
    EXPECT_EQ(partitions[1].nodes[0].power, Node::Power::Off);
}

TEST(SlurmListings, OnlyStatesThatAreKnownToBeEndsAre) {
    const auto waiting = slurm::parse_queued({"7", "3-5,9%2", "PENDING", "Priority", "/a|b"}).service_job;
    EXPECT_EQ(waiting.workers.indices(), (std::vector<TaskIndex>{3, 4, 5, 9}));
    EXPECT_EQ(waiting.remark, "Slurm says Priority");
    for (const auto* state : {"COMPLETING", "SUSPENDED", "STAGE_OUT", "NEW_IN_26"})
        EXPECT_FALSE(is_final(slurm::parse_queued({"7", "N/A", state, "None", ""}).service_job.phase)) << state;
    const auto cancelled = slurm::parse_accounted({"7_[2-3%1]", "CANCELLED by 0"});
    EXPECT_EQ(std::tuple(cancelled.id, cancelled.service_job.phase, cancelled.service_job.workers.size()),
              std::tuple("7", Phase::Cancelled, 2U));
}

} // namespace
} // namespace stint::engines
