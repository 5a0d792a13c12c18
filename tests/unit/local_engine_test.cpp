#include "engines/local/backfill.hpp"
#include "os/files.hpp"
#include "support.hpp"

#include <list>

namespace stint::engines::local {
namespace {

using namespace std::chrono_literals;

Machine machine() { return {.name = "n", .cpus = {2, 3, 6, 7}, .memory = {1000}, .gpus = {"0", "1"}}; }

JobSpec wanting(std::uint32_t cpus, std::optional<Seconds> limit) {
    return {.resources = {.cpus_per_task = cpus}, .time_limit = limit};
}

Job running(const JobSpec& spec, Placement placement, Instant since = noon) {
    return {.spec = spec, .state = State::Running, .started = since, .placement = std::move(placement)};
}

TEST(Backfill, PassesAWaitingJobOnlyIfItDoesNotDelayIt) {
    const auto node = machine();
    const auto first = running(wanting(2, 60min), {.cpus = {2, 3}});
    Backfill pass(node, {&first}, noon);
    EXPECT_FALSE(pass.place(wanting(4, 10min)));
    EXPECT_EQ(pass.room_at(wanting(4, 10min)), noon + 60min);
    EXPECT_FALSE(pass.place(wanting(1, 61min)));
    EXPECT_FALSE(pass.place(wanting(1, std::nullopt)));
    EXPECT_EQ(pass.place(wanting(1, 60min)).value_or(Placement{}).cpus, std::vector<std::uint32_t>{6});
}

TEST(Backfill, SharesOutMemoryAndGpus) {
    const auto node = machine();
    const JobSpec spec{.resources = {.memory = MemoryRequest{{400}}, .gpus = 1}};
    Backfill pass(node, {}, noon);
    EXPECT_EQ(pass.place(spec).value_or(Placement{}).gpus, Words{"0"});
    EXPECT_EQ(pass.place(spec).value_or(Placement{}).gpus, Words{"1"});
    EXPECT_FALSE(pass.place({.resources = {.memory = MemoryRequest{{201}}}}));
}

// However many small jobs follow it, a big one starts once those that were running have had their time.
RC_GTEST_PROP(Backfill, NeitherStarvesABigJobNorSharesACpu, ()) {
    const auto node = machine();
    const auto small = [] {
        return wanting(*rc::gen::inRange(1U, 3U), std::chrono::minutes(*rc::gen::inRange(1, 30)));
    };
    std::list<Job> jobs;
    auto latest = noon;
    for (auto now = noon;; now += 1min) {
        jobs.remove_if([&](const Job& job) { return job.expected_end(now) <= now; });
        ActiveJobs active;
        for (const auto& job : jobs) active.push_back(&job);
        Backfill pass(node, active, now);
        if (now > noon && pass.place(wanting(4, 5min))) break;
        RC_ASSERT(now == noon || now < latest);
        for (int offered = 0; offered < 3; ++offered) {
            const auto spec = small();
            if (const auto placement = pass.place(spec)) jobs.push_back(running(spec, *placement, now));
        }
        std::set<std::uint32_t> taken;
        for (const auto& job : jobs) {
            for (const auto cpu : job.placement.cpus) RC_ASSERT(taken.insert(cpu).second);
            if (now == noon) latest = std::max(latest, job.expected_end(now).value_or(now));
        }
    }
}

class Cgroups : public testing::Test {
protected:
    void put(const std::string& file, std::string_view text) const {
        const auto path = root.path() + '/' + file;
        ASSERT_TRUE(os::make_directories(os::parent_directory(path), 0700));
        ASSERT_TRUE(os::write_file(path, text));
    }
    TemporaryFolder root;
};

TEST_F(Cgroups, TheTightestAncestorCountsInVersion2) {
    put("a/cpu.max", "300000 100000\n");
    put("a/memory.max", "max\n");
    put("a/b/cpu.max", "max 100000\n");
    put("a/b/memory.max", "2147483648\n");
    const auto limits = read_cgroup_limits("0::/a/b\n", root.path());
    EXPECT_EQ(limits.cpus, 3U);
    EXPECT_EQ(limits.memory, Mebibytes{2048});
}

TEST_F(Cgroups, Version1HasAFolderForEachController) {
    put("cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
    put("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    put("memory/memory.limit_in_bytes", "1073741824\n");
    const auto limits = read_cgroup_limits("4:cpu,cpuacct:/job\n3:memory:/elsewhere\n", root.path());
    EXPECT_EQ(limits.cpus, 2U);
    EXPECT_EQ(limits.memory, Mebibytes{1024});
}

} // namespace
} // namespace stint::engines::local
