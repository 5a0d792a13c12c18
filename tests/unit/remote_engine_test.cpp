#include "engines/remote/exports.hpp"
#include "engines/remote/ignore_rules.hpp"
#include "engines/remote/mounts.hpp"
#include "engines/remote/packing.hpp"
#include "support.hpp"

namespace stint::engines::remote {
namespace {

using namespace std::chrono_literals;

MachineKind machine(std::uint32_t cpus) {
    return {.cpus = cpus, .gpus = 4, .memory = {cpus * 1000ULL}, .hourly = Money::dollars(3.6)};
}

Job array_of(std::uint32_t tasks, Resources resources = {}, std::uint32_t throttle = 0) {
    return {.array = ArrayShape{.throttle = throttle},
            .folded = {{{1, tasks}}},
            .spec = {.resources = std::move(resources), .time_limit = 30min}};
}

TEST(Packing, IsBoundByTheScarcestResource) {
    EXPECT_EQ(pack(array_of(1000), {.machine = machine(120)}).trials, 9U);
    EXPECT_EQ(pack(array_of(1000, {.memory = MemoryRequest{{12'000}}}), {.machine = machine(120)}).trials, 100U);
    EXPECT_EQ(pack(array_of(1000, {.gpus = 1}), {.machine = machine(120)}).trials, 250U);
    EXPECT_EQ(pack(array_of(1000, {.exclusive = true}), {.machine = machine(120)}).trials, 1000U);
}

TEST(Packing, CostsEachNodeOnce) {
    const auto job = array_of(1000);
    EXPECT_EQ(most_cost(job, pack(job, {.machine = machine(120)})), Money::dollars(9 * 0.5 * 3.6));
}

RC_GTEST_PROP(Packing, RunsEachTaskOnceWithinTheThrottle, ()) {
    const auto up_to = [](std::uint32_t most) { return *rc::gen::resize(100, rc::gen::inRange(1U, most)); };
    const auto throttle = up_to(40) - 1;
    auto job = array_of(1, {}, throttle);
    job.folded =
        TaskSet::of(*rc::gen::nonEmpty(rc::gen::container<std::vector<TaskIndex>>(rc::gen::inRange(0U, 500U))));
    const auto cpus = up_to(20);
    const auto packing = pack(job, {.machine = machine(cpus)});
    RC_ASSERT(packing.slots <= cpus);
    if (throttle != 0) RC_ASSERT(std::min(packing.slots * packing.trials_at_once, job.folded.size()) <= throttle);

    const Handover handover{.tasks = job.folded, .first_id = JobId{8}, .last_id = JobId{7}};
    std::vector<TaskIndex> run;
    std::set<JobId> ids;
    for (std::uint32_t trial = 0; trial < packing.trials; ++trial) {
        const auto members = protocol::members_of_trial(job, packing, trial).indices();
        RC_ASSERT(!members.empty());
        run.insert(run.end(), members.begin(), members.end());
        for (const auto member : members) ids.insert(handover.id_of(member));
    }
    RC_ASSERT(run == job.folded.indices());
    RC_ASSERT(ids.size() == run.size());
    RC_ASSERT(std::to_underlying(*ids.rbegin()) == 6 + run.size());
}

TEST(Exports, KeepTheJobsOwnVariables) {
    for (const auto* name : {"OMP_NUM_THREADS", "DATA_PATH", "TOKENIZERS_PARALLELISM", "MONKEY", "BASH_FUNC_greet%%",
                             "HISTOGRAM_BINS", "LESSON", "SLURM_EXPORT_ENV"})
        EXPECT_FALSE(stays_behind(name, "4")) << name;
    for (const auto* name : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "CONDA_PREFIX", "https_proxy", "HF_TOKEN",
                             "WANDB_API_KEY", "PGPASSWORD", "HISTFILE"})
        EXPECT_TRUE(stays_behind(name, "4")) << name;
    for (const auto* value : {"postgres://me:pw@db/x", "https://a/b?sv=1&sig=abc", "ghp_0123456789abcdefghij"})
        EXPECT_TRUE(stays_behind("SOURCE", value)) << value;
}

std::vector<Datastore> datastores() {
    return {{.name = "code", .account = "acct", .container = "code-1"}, {.name = "data"}};
}

Result<Words> sources_for(const std::string& work_dir, DataMover mover) {
    constexpr std::string_view table = "/dev/sda1 / ext4 rw 0 0\n"
                                       "//acct.file.core.windows.net/code-1/Users /my\\040code cifs rw 0 0\n"
                                       "//other.file.core.windows.net/code-1 /other cifs rw 0 0\n"
                                       "10.0.0.4:/a /nfs/a nfs4 rw 0 0\n"
                                       "10.0.0.4:/ab /nfs/ab nfs4 rw 0 0\n";
    Words sources;
    for (const auto& mount : TRY(mounts_for({.work_dir = work_dir, .cloud = {.mover = mover}},
                                            known_mounts(table, "", datastores()).value(), datastores())))
        sources.push_back(mount.source);
    return sources;
}

TEST(Mounts, FollowTheWorkingDirectory) {
    using enum DataMover;
    EXPECT_EQ(sources_for("/my code/x", Automatic).value(), Words{"code/Users"});
    EXPECT_EQ(sources_for("/other", Automatic).value(), Words{});
    EXPECT_EQ(sources_for("/nfs/ab/x", Nfs).value(), Words{"10.0.0.4:/ab"});
    EXPECT_EQ(sources_for("/mnt/data/x", Datastore).value(), Words{"data/"});
    EXPECT_EQ(fault_of(sources_for("/home", Nfs)), Fault::Refused);
    EXPECT_EQ(fault_of(known_mounts("", "/x=unknown/y", datastores())), Fault::Refused);
}

TEST(IgnoreRules, AreThoseOfGit) {
    IgnoreRules rules;
    ASSERT_TRUE(rules.add("\uFEFF*.log\r\n# note\r\n!keep.log\r\n/top\r\nbuild/\r\na/**/z\r\ncache/**\r\n", ""));
    ASSERT_TRUE(rules.add("own\n", "sub/"));
    for (const auto* path : {"x.log", "d/x.log", "top", "a/z", "a/b/c/z", "cache/x", "sub/d/own"})
        EXPECT_TRUE(rules.ignores(path, false)) << path;
    for (const auto* path : {"d/keep.log", "d/top", "build", "own", "# note", "cache"})
        EXPECT_FALSE(rules.ignores(path, false)) << path;
    EXPECT_TRUE(rules.ignores("d/build", true));
}

} // namespace
} // namespace stint::engines::remote
