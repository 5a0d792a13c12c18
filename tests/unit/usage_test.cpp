#include "azure/history_page.hpp"
#include "azure/json.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "support.hpp"
#include "usage/idle_nodes.hpp"

namespace stint::usage {
namespace {

using namespace std::chrono_literals;
using azure::Json;
using azure::parse_run_page;
using azure::RunKind;

TEST(RunPage, TakesOnlyARunsOwnMembers) {
    const auto page = parse_run_page(R"({"continuationToken": "a\"b", "value": [{
        "tags": {"runId": "x", "status": "x", "userName": "x", "nodeCount": 9, "lone": "\ud800", "nextLink": "x"},
        "run\u0049d": "H\u00e9\n", "status": "Canceled", "runType": null, "parentRunId": null,
        "properties": {"azureml.runsource": "HyperDrive"}, "lastModifiedBy": {"userName": "x"},
        "createdBy": {"userName": "ada"}, "inputDatasets": [{"runId": "x"}, [1e999]],
        "compute": {"target": "x", "instanceCount": 2, "priority": "LowPriority", "properties": {"vmSize": "x"}},
        "startTimeUtc": "2030-01-31T12:00:00.0000019+00:00", "endTimeUtc": "0001-01-01T00:00:00+00:00"}],
        "other": [{"runId": "x"}]})")
                          .value();
    ASSERT_EQ(page.runs.size(), 1U);
    const auto& run = page.runs[0];
    EXPECT_EQ((Words{run.name, run.user, run.compute, run.size, page.next.token, page.next.link}),
              (Words{"Hé\n", "ada", "", "", "a\"b", ""}));
    EXPECT_EQ(std::tuple(run.kind, run.phase, run.nodes, run.is_spot),
              std::tuple(RunKind::Sweep, azure::Phase::Cancelled, 2U, true));
    EXPECT_EQ(run.started, noon + 1us);
    EXPECT_FALSE(run.ended);
}

TEST(RunPage, AnAnswerThatIsCutShortOrSomethingElseIsNotAnEmptyList) {
    const std::string whole = R"({"value": [{"runId": "a"}, {"runId": "b"}], "continuationToken": "t"})";
    for (std::size_t length = 0; length < whole.size(); ++length) EXPECT_FALSE(parse_run_page(whole.substr(0, length)));
    for (const auto* other :
         {"{}", "[]", "<html>", R"({"value": null})", R"({"value": [{}]})", R"({"value": [["a"]]})"})
        EXPECT_FALSE(parse_run_page(other)) << other;
    EXPECT_TRUE(parse_run_page(R"({"value": []})").value().runs.empty());
}

TEST(RunPage, AgreesWithTheOtherParserOnRecordedRuns) {
    const auto folder = os::variable("STINT_RECORDINGS").value_or("") + "/history/";
    if (!os::exists(folder)) GTEST_SKIP() << "there are no recordings in " << folder;
    for (const auto* name : {"children", "children_one_queued", "children_reused_zero_duration"}) {
        const auto body = azure::parse_json(os::read_file(folder + name + ".json").value()).at("body");
        const auto runs = parse_run_page(body.dump(1)).value().runs;
        ASSERT_EQ(runs.size(), body.at("value").size());
        for (std::size_t at = 0; const auto& run : runs) {
            const auto other = azure::parse_run(body.at("value").at(at++));
            EXPECT_EQ(
                std::tie(run.name, run.parent, run.user, run.compute, run.phase, run.created, run.started, run.ended),
                std::tie(other.name, other.parent, other.user, other.compute, other.phase, other.created, other.started,
                         other.ended));
            EXPECT_EQ(run.kind, RunKind::Script);
        }
    }
}

Json cluster(std::string_view size, int least, std::string_view created, std::string_view modified) {
    return {{"name", "GPU"},
            {"properties",
             {{"computeType", "AmlCompute"},
              {"createdOn", fmt("2030-01-31T{}:00:00Z", created)},
              {"modifiedOn", fmt("2030-01-31T{}:00:00Z", modified)},
              {"properties", {{"vmSize", size}, {"scaleSettings", {{"minNodeCount", least}}}}}}}};
}

TEST(Catalog, KeepsWhatAComputeWasAtEachTime) {
    Catalog catalog;
    catalog.update({cluster("Old", 1, "01", "03")}, {}, noon);
    catalog.update({cluster("Old", 2, "01", "13")}, {}, noon + 2h);
    catalog.update({cluster("New", 3, "17", "17")}, {}, noon + 6h);
    catalog.update({}, {}, noon + 9h);
    const auto at = [&](int hour) {
        const auto& terms = catalog.computes.at("gpu").at(noon + std::chrono::hours(hour - 12));
        return fmt("{} {}", terms.machine.name, terms.least_nodes);
    };
    EXPECT_EQ((Words{at(0), at(2), at(3), at(13), at(15), at(17), at(19)}),
              (Words{"Old 0", "Old 0", "Old 1", "Old 2", "Old 0", "New 3", "New 0"}));
}

// Second by second: a cluster has its minimum, or the most nodes that were busy within its idle time.
RC_GTEST_PROP(IdleNodes, AreThoseHeldAndNotBusy, ()) {
    constexpr int end = 60;
    const auto linger = *rc::gen::inRange(0, 15);
    const auto least = *rc::gen::inRange(0U, 5U);
    const auto least_from = *rc::gen::inRange(0, end);
    const Rental rental{"c",
                        {{noon, {}, 0, Seconds(linger)}, {noon + Seconds(least_from), {}, least, Seconds(linger)}}};
    IdleNodes idle;
    std::vector<std::uint32_t> busy(end);
    for (auto count = *rc::gen::inRange(0, 12); count > 0; --count) {
        const auto from = *rc::gen::inRange(0, end);
        const auto to = from + *rc::gen::inRange(0, 20);
        const auto nodes = *rc::gen::inRange(1U, 4U);
        idle.note_run(noon + Seconds(from), noon + Seconds(to), nodes, 0);
        for (auto second = from; second < std::min(to, end); ++second)
            busy.at(static_cast<std::size_t>(second)) += nodes;
    }
    auto held = busy;
    idle.visit_spells(rental, noon + Seconds(end), [&](const IdleNodes::Spell& spell) {
        for (auto time = spell.from; time < spell.to; time += 1s)
            held.at(static_cast<std::size_t>((time - noon) / 1s)) += spell.nodes;
    });
    for (int second = 0; second < end; ++second) {
        const auto lately = *std::max_element(busy.begin() + std::max(0, second - linger), busy.begin() + second + 1);
        RC_ASSERT(held.at(static_cast<std::size_t>(second)) == std::max(lately, second >= least_from ? least : 0));
    }
}

} // namespace
} // namespace stint::usage
