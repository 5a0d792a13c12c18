// Traffic of the real service, through our parsers. It is not ours to keep, so it is read from STINT_RECORDINGS.
#include "azure/batch_records.hpp"
#include "azure/cloud.hpp"
#include "azure/json.hpp"
#include "azure/records.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "support.hpp"

namespace stint::azure {
namespace {

using namespace std::chrono_literals;

class Recordings : public testing::Test {
protected:
    void SetUp() override {
        if (!os::exists(folder_ + "/index.json")) GTEST_SKIP() << "there are no recordings in " << folder_;
    }
    [[nodiscard]] Json read(const std::string& name) const {
        return parse_json(os::read_file(folder_ + '/' + name).value());
    }
    [[nodiscard]] Json body(const std::string& name) const { return read(name + ".json").at("body"); }

private:
    std::string folder_ = os::variable("STINT_RECORDINGS").value_or("");
};

void check_error(int status, const Json& body) {
    const auto error = failure(status, body.is_object()   ? json_text(body)
                                       : body.is_string() ? body.get<std::string>()
                                                          : "");
    EXPECT_EQ(error.fault == Fault::Missing, status == 404);
    EXPECT_EQ(error.fault == Fault::Unreachable, status >= 500);
    // Quoted: neither dropped, nor left as JSON or XML.
    EXPECT_EQ(error.what.contains(": "), !body.is_null()) << error.what;
    EXPECT_FALSE(error.what.contains("\"code\"") || error.what.contains("<Code>")) << error.what;
}

void check_run(const Run& run, const std::string& status) {
    EXPECT_FALSE(run.name.empty());
    EXPECT_FALSE(run.user.empty());
    EXPECT_TRUE(run.created);
    EXPECT_EQ(is_final(run.phase), status == "Completed" || status == "Failed" || status == "Canceled") << status;
    EXPECT_TRUE(!run.ended || run.started <= run.ended);
}

// Gives each record to every parser, since an answer may not be what was asked for. True if it is of a kind that we
// read.
bool check_record(const Json& record) {
    const auto type = text_at(record, "type");
    const auto run = parse_run(record);
    const auto job = parse_job(record);
    const auto partition = parse_compute(record, {});
    const auto store = parse_datastore(record);
    EXPECT_EQ(partition.has_value(), type.ends_with("/computes")) << type;
    if (partition) EXPECT_GE(partition->machine.cpus, 2U) << partition->machine.name;
    if (record.contains("runId")) check_run(run, record.at("status"));
    if (type.ends_with("/jobs")) check_run(job, record.at("properties").at("status"));
    if (type.ends_with("/datastores"))
        EXPECT_TRUE(store.container.starts_with("azureml") && store.endpoint == "core.windows.net");
    return partition || record.contains("runId") || type.ends_with("/jobs") || type.ends_with("/datastores");
}

TEST_F(Recordings, EveryExchangeIsRead) {
    const auto index = read("index.json");
    ASSERT_FALSE(index.empty());
    for (const auto& [name, origin] : index.items()) {
        SCOPED_TRACE(name);
        const auto exchange = read(name);
        const auto& answer = exchange.at("body");
        if (const int status = exchange.at("status"); status >= 400) {
            check_error(status, answer);
            continue;
        }
        bool understood = check_record(answer.contains("runMetadata") ? answer.at("runMetadata") : answer);
        for (const auto& record : list_at(answer, "value")) understood = check_record(record) || understood;
        if (name.starts_with("history/") || (name.starts_with("jobs/") && !name.contains("cancel")))
            EXPECT_TRUE(understood);
    }
}

TEST_F(Recordings, RunsHaveTheirTimesAndReasons) {
    const auto done = parse_run(body("history/run_get"));
    EXPECT_EQ(done.compute, "cpu-cluster");
    EXPECT_EQ(done.ended.value_or(Instant{}) - done.started.value_or(Instant{}), 13'564'586us);
    EXPECT_TRUE(parse_run(body("history/children_one_queued").at("value").at(0)).remark.starts_with("Job is queued"));
    EXPECT_TRUE(parse_run(body("history/rundata_failed").at("runMetadata")).remark.contains("can't be found"));
    EXPECT_TRUE(parse_job(body("jobs/get_sweep_running")).is_container);
    EXPECT_EQ(parse_job(body("jobs/put_command_two_nodes_201")).nodes, 2U);
}

TEST_F(Recordings, ComputesBecomePartitions) {
    const auto cluster = parse_compute(body("computes/get_cluster"), {}).value_or(Partition{});
    ASSERT_EQ(cluster.nodes.size(), 3U);
    EXPECT_EQ(cluster.nodes[0].power, Node::Power::On);
    EXPECT_EQ(cluster.nodes[1].power, Node::Power::Off);
    EXPECT_FALSE(cluster.machine.hourly);
    EXPECT_FALSE(parse_compute(body("computes/get_instance_stopped"), {}).value_or(Partition{}).is_up);
}

TEST_F(Recordings, PoolsBecomePartitions) {
    const auto windows = parse_pool(body("batch/pool_get"), {}, {});
    EXPECT_TRUE(windows.pool.value_or(Pool{}).is_windows);
    EXPECT_EQ(windows.machine.cpus, 2U);
    EXPECT_TRUE(windows.nodes.empty());
    const auto counts = body("batch/node_counts").at("value").at(0);
    EXPECT_EQ(parse_pool({}, counts, {}).nodes.size(),
              count_at(counts, "dedicated.total") + count_at(counts, "lowPriority.total"));
    const auto page = body("batch/pools_list_page_with_next_link");
    EXPECT_FALSE(parse_pool(page.at("value").at(0), {}, {}).name.empty());
}

TEST_F(Recordings, BatchJobsAndTasksHaveTheirStatesAndReasons) {
    EXPECT_EQ(parse_batch_job(body("batch/job_get")), Phase::Running);
    const auto jobs = body("batch/jobs_list");
    EXPECT_EQ(parse_batch_job(jobs.at("value").at(0)), Phase::Running);
    EXPECT_EQ(parse_task(body("batch/task_get_before_run")).phase, Phase::Waiting);
    const auto failed = parse_task(body("batch/task_get_failed_no_exit_code"));
    EXPECT_EQ(failed.phase, Phase::Failed);
    EXPECT_FALSE(failed.exit_code);
    EXPECT_TRUE(failed.failure.starts_with("CommandProgramNotFound: ") &&
                failed.failure.contains("cannot find the file"));
    EXPECT_TRUE(failed.started < failed.ended && failed.node.starts_with("tvmps_"));
    const auto refusal = describe_batch_error(body("batch/error_400"));
    EXPECT_TRUE(refusal.contains("(PropertyName: subnetId)") && !refusal.contains("RequestId")) << refusal;
}

TEST_F(Recordings, TheRealServicesHostsAreTrusted) {
    const auto cloud = find_cloud("", {}, Http({})).value();
    const auto account = parse_batch_account(body("batch/arm_account_get"));
    EXPECT_TRUE(cloud.trusts_for_batch(account.endpoint) && !cloud.trusts(account.endpoint)) << account.endpoint;
    EXPECT_TRUE(cloud.trusts(text_at(body("workspace/discovery"), "api")));
    for (const auto* name : {"workspace/get", "workspace/get_workspace_specific_discovery_url"})
        EXPECT_TRUE(cloud.trusts(text_at(body(name), "properties.discoveryUrl"))) << name;
}

} // namespace
} // namespace stint::azure
