#include "engines/remote/first_form.hpp"
#include "engines/remote/mounts.hpp"
#include "offers/exports.hpp"
#include "offers/packing.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace stint::engines::remote {
namespace {

using namespace std::chrono_literals;
using namespace offers;

MachineKind machine(std::uint32_t cpus) {
    return {.cpus = cpus, .memory = {cpus * 1000ULL}, .hourly = Money::dollars(3.6)};
}

Job array_of(std::uint32_t tasks, Resources resources = {}, std::uint32_t throttle = 0) {
    return {.array = ArrayShape{.throttle = throttle},
            .folded = {{{1, tasks}}},
            .spec = {.resources = std::move(resources), .time_limit = 30min}};
}

TEST(Packing, IsBoundByTheScarcestResource) {
    EXPECT_EQ(pack(array_of(1000), {.machine = machine(120)}).shares, 9U);
    EXPECT_EQ(pack(array_of(1000, {.memory = MemoryRequest{{12'000}}}), {.machine = machine(120)}).shares, 100U);
    EXPECT_EQ(pack(array_of(1000, {.exclusive = true}), {.machine = machine(120)}).shares, 1000U);
}

TEST(Packing, ATaskThatNamesNoGpuHasAllOfAGpuNode) {
    auto with_gpus = machine(24);
    with_gpus.gpus = 4;
    EXPECT_EQ(pack(array_of(12), {.machine = with_gpus}).shares, 12U);
    EXPECT_EQ(pack(array_of(12, {.gpus = 1}), {.machine = with_gpus}).shares, 3U);
}

TEST(Packing, AJobSharesANodeOnlyIfItStatesItsSize) {
    const auto part = [](Resources wanted) {
        wanted.default_to({500});
        const Job job{.spec = {.resources = wanted, .cloud = {.workspace = "w"}}};
        const auto packing = pack(job, {.machine = machine(16)});
        return part_of_node(packing, demand_of(job, packing, {}));
    };
    EXPECT_EQ(part({}), 1);
    EXPECT_EQ(part({.cpus_per_task = 4}), 0.25);
    EXPECT_EQ(part({.memory = MemoryRequest{{7000}}}), 0.25);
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
    if (throttle != 0) RC_ASSERT(std::min(packing.slots * packing.shares_at_once, job.folded.size()) <= throttle);

    const Handover handover{.tasks = job.folded, .first_id = JobId{8}, .last_id = JobId{7}};
    std::vector<TaskIndex> run;
    std::set<JobId> ids;
    for (std::uint32_t share = 0; share < packing.shares; ++share) {
        const auto tasks = protocol::tasks_of_share(job, packing, share).indices();
        RC_ASSERT(!tasks.empty());
        run.insert(run.end(), tasks.begin(), tasks.end());
        for (const auto task : tasks) ids.insert(handover.id_of(task));
    }
    RC_ASSERT(run == job.folded.indices());
    RC_ASSERT(ids.size() == run.size());
    RC_ASSERT(std::to_underlying(*ids.rbegin()) == 6 + run.size());
}

JobSpec synced_job() { return {.work_dir = "/home/me/project", .cloud = {.workspace = "w", .mover = DataMover::Sync}}; }

// As NAME=VALUE, of those that are sent.
Words exported(const Words& variables) {
    Inheritance shell;
    for (const auto& variable : variables)
        shell.environment.emplace(cut(variable, '=').head, cut(variable, '=').tail.value_or(""));
    withhold(shell, {}, synced_job());
    Words sent;
    for (const auto& [name, value] : shell.environment) sent.push_back(fmt("{}={}", name, value));
    return sent;
}

TEST(Exports, KeepTheJobsOwnVariablesWhateverTheirWords) {
    for (const auto& variable : split_list(
             "OMP_NUM_THREADS=4 DATA_PATH=/data TOKENIZERS_PARALLELISM=false MONKEY=business BASH_FUNC_greet%%=() "
             "HISTOGRAM_BINS=9 SLURM_EXPORT_ENV=ALL DATA_HOME=/data SEED_KEY=20240101-a EOS_TOKEN=</s> SESSION=3 "
             "SESSION=pilot-study-b GIT_SHA=9dbf56a0c1e24f7b8d3a5c6e7f8091a2b3c4d5e6 PYTHONPATH=src TEMP=300 ENV=prod "
             "PYTHONPATH=/home/me/project/src SORT_KEY=timestamp LABEL_KEY=input_ids MAX_TOKEN=2048 NUM_PASS=2 "
             "PW_CUTOFF=400.5 CORES_PER_SOCKET=16 USE_PROXY=1 LD_WINDOW=100 KDE_BANDWIDTH=0.2 MAMBA_LAYERS=24 "
             "IDENTITY_THRESHOLD=0.9 AWS_REGION=eu-west-1 OUTPATH=/results PASSWORD_MIN_LENGTH=8 KEY_FILE=conf/a.json "
             "HF_HOME=/home/me/project/hub TOKEN_LIMIT=100000 AUTHOR=someone_else",
             " "))
        EXPECT_EQ(exported({variable}), Words{variable});
}

TEST(Exports, WithholdSecretsAndWhatIsOfThisMachine) {
    for (const auto& variable : split_list(
             "PATH=/bin LD_LIBRARY_PATH=/opt/lib PYTHONPATH=/opt/lib CONDA_PREFIX=/opt https_proxy=host:1 HISTFILE=h "
             "TEMP=/tmp JAVA_HOME=/opt/jdk HF_TOKEN=made-up WANDB_API_KEY=abcd PGPASSWORD=abc DB_PW=1234 "
             "MYSQL_PWD=word "
             "SMTP_PASS=word DB_PASSWORD_PROD=word CLIENT_SECRET=word MY_TOKEN=made-up-1 ACME_KEY=Zm9vYmFy "
             "AWS_ACCESS_KEY_ID=word TOKEN_PROD=0a1b2c3d4e5f6a7b8c9d SEED_KEY=0a1b2c3d4e5f6a7b8c9d "
             "SOURCE=postgres://me:pw@db/x SOURCE=https://a/b?sv=1&sig=abc SOURCE=ghp_0123456789abcdefghij",
             " "))
        EXPECT_EQ(exported({variable}), Words{});
    EXPECT_EQ(exported({"PYTHONPATH=/opt/lib:src:/home/me/project/lib"}), Words{"PYTHONPATH=src:/home/me/project/lib"});
}

TEST(Exports, AreNamedIfTheScriptMentionsThem) {
    EXPECT_EQ(mentioned_in("# $A\necho ${B} $HOME $CC2\npython -c 'os.environ[\"D\"]'", {"A", "B", "CC", "D", "HOME"}),
              (Words{"B", "D"}));
}

std::vector<Datastore> datastores() {
    return {{.name = "code", .account = "acct", .container = "code-1"}, {.name = "data"}};
}

Result<Words> sources_for(const std::string& work_dir, DataMover mover, std::string_view script = "") {
    constexpr std::string_view table = "/dev/sda1 / ext4 rw 0 0\n"
                                       "//acct.file.core.windows.net/code-1/Users /my\\040code cifs rw 0 0\n"
                                       "//other.file.core.windows.net/code-1 /other cifs rw 0 0\n"
                                       "10.0.0.4:/a /nfs/a nfs4 rw 0 0\n"
                                       "10.0.0.4:/ab /nfs/ab nfs4 rw 0 0\n";
    Words sources;
    for (const auto& mount :
         TRY(mounts_for({.work_dir = work_dir, .cloud = {.mover = mover}},
                        known_mounts(table, "/more=data/more", datastores()).value(), datastores(), script)))
        sources.push_back(mount.source);
    return sources;
}

TEST(Mounts, FollowTheWorkingDirectory) {
    using enum DataMover;
    EXPECT_EQ(sources_for("/my code/x", Automatic).value(), Words{"code/Users"});
    EXPECT_EQ(sources_for("/other", Automatic).value(), Words{});
    EXPECT_EQ(sources_for("/nfs/ab/x", Nfs).value(), Words{"10.0.0.4:/ab"});
    EXPECT_EQ(sources_for("/mnt/data/x", Datastore).value(), Words{"data/x"});
    EXPECT_EQ(sources_for("/my code/x", Automatic, "ls /more/a").value(), (Words{"data/more", "code/Users"}));
    EXPECT_EQ(sources_for("/my code/x", Automatic, "ls /moreover").value(), Words{"code/Users"});
    EXPECT_EQ(fault_of(sources_for("/home", Nfs)), Fault::Refused);
    EXPECT_EQ(fault_of(known_mounts("", "/x=unknown/y", datastores())), Fault::Refused);
}

TEST(Mounts, HavePlainSources) {
    const auto plain = [](std::string_view source) { return plain_source(source, datastores()).value_or("refused"); };
    EXPECT_EQ(plain("Data"), "data/");
    EXPECT_EQ(plain("azureml://subscriptions/s/resourcegroups/g/workspaces/w/datastores/data/paths/a/b"), "data/a/b");
    EXPECT_EQ(plain("https://acct.blob.core.windows.net/code-1/a%20b+c"), "code/a b+c");
    EXPECT_EQ(plain("https://other.blob.core.windows.net/c/a"), "https://other.blob.core.windows.net/c/a");
    EXPECT_EQ(plain("pets:3"), "azureml:pets:3");
    for (const auto* source :
         {"data/../x", "nowhere/x", "http://acct.blob.core.windows.net/c", "https://example.org/c"})
        EXPECT_EQ(plain(source), "refused") << source;
}

TEST(FirstForm, FilesComeBackPieceByPieceAndStayInTheirFolder) {
    const TemporaryFolder folder;
    const projects::Run run{.folder = folder.path() + "/work"};
    const auto write = [&](protocol::FilePiece piece) {
        return first_form::write_files(run, {.files = {std::move(piece)}});
    };
    ASSERT_TRUE(write({.name = "deep/a", .bytes = "one"}) && write({.name = "deep/a", .offset = 3, .bytes = "two"}));
    EXPECT_EQ(os::read_file(run.folder + "/outputs/deep/a").value(), "onetwo");
    ASSERT_TRUE(os::replace_link(folder.path(), run.folder + "/outputs/up"));
    for (const auto& name : Words{"../../escaped", folder.path() + "/escaped", "up/escaped"})
        (void)write({.name = name, .bytes = "x"});
    EXPECT_EQ(os::list_directory(folder.path()), Words{"work"});
}

} // namespace
} // namespace stint::engines::remote
