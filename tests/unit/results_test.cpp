// Result trees: their metrics, names and exports, and the HDF5 file that runs are added to.
#include "os/files.hpp"
#include "report/archive.hpp"
#include "report/result_file.hpp"
#include "results/formats.hpp"
#include "results/lookup.hpp"
#include "results/metrics.hpp"
#include "results/names.hpp"
#include "results/numbers.hpp"
#include "results/pipe_table.hpp"
#include "results/utf8.hpp"
#include "support.hpp"

#include <bit>

namespace stint::results {
namespace {

using report::store_run;

Node sensor(const std::string& device, double joules, const std::string& source = "measured") {
    Node node{.id = device + "_0", .level = Level::Sensor, .device = device};
    node.attributes[std::string(attribute::energy_source)] = source;
    set_metric(node, "energy", joules);
    set_metric(node, "runtime", 2);
    node.raw = RawData{{describe("s", NumberType::Float32), std::vector<float>{0, 2}},
                       {describe("W", NumberType::Float32), std::vector<float>{5, 5}}};
    return node;
}

Node parent(std::string id, Level level, std::vector<Node> children) {
    Node node{.id = std::move(id), .level = level, .children = std::move(children)};
    if (level == Level::Group) node.device = node.id;
    if (level > Level::Run) combine_children(node);
    else summarise_rounds(node);
    return node;
}

Node make_run(const std::string& id, double joules, const std::string& date, const std::string& source = "measured") {
    const auto host = parent("node0", Level::Host, {parent("cpu", Level::Group, {sensor("cpu", joules, source)})});
    auto run = parent(id, Level::Run, {parent("0", Level::Round, {host})});
    run.attributes["execution_dt"] = date;
    run.attributes[std::string(attribute::run_key)] = id + date;
    return run;
}

Statistics statistics(const Node& node, std::string_view id) {
    const auto* metric = find_metric(node.metrics, id);
    return metric != nullptr ? std::get<Statistics>(metric->content) : Statistics{};
}

TEST(Metrics, CombineEachByItsOwnRuleAndLeaveOutWhatOverlaps) {
    std::vector parts{sensor("cpu", 1e9 + 1e-6), sensor("ram", 2e-6, "estimated"), sensor("other", 500)};
    for (auto& part : parts) {
        const auto amount = 10 * static_cast<double>(&part - parts.data() + 1);
        for (const auto* id : {"runtime", "cpu_util", "dram_mem"}) set_metric(part, id, amount);
    }
    const auto host = parent("node0", Level::Host, parts);
    EXPECT_NEAR(amount_of(host.metrics, "energy").value_or(0), 1e9 + 3e-6, 2e-7);
    EXPECT_EQ(amount_of(host.metrics, "runtime"), 20);
    EXPECT_EQ(amount_of(host.metrics, "cpu_util"), 15);
    EXPECT_EQ(amount_of(host.metrics, "dram_mem"), 30);
    EXPECT_EQ(amount_of(host.metrics, "power"), std::nullopt);
    EXPECT_EQ(attribute_text(host, attribute::energy_source), "mixed");
}

TEST(Metrics, StatisticsDoNotMixUnitsOrMagnitudes) {
    const auto round = [](const std::string& unit, double amount, double magnitude) {
        const Metric metric{"net_read", describe(unit, NumberType::Float32, magnitude), Value{amount, "sum"}};
        return Node{.level = Level::Round, .metrics = {metric}};
    };
    const auto run = parent("run", Level::Run, {round("B", 3, 1000), round("B/s", 7, 1), round("B", 1000, 1)});
    ASSERT_EQ(run.metrics.size(), 1);
    EXPECT_EQ(run.metrics[0].descriptor.unit, "B");
    const auto all = statistics(run, "net_read");
    EXPECT_EQ((std::vector{all.sum, all.mean, all.deviation, all.least, all.most}),
              (std::vector<Number>{4000.0, 2000.0, 1000.0, 1000.0, 3000.0}));
}

RC_GTEST_PROP(Metrics, PoolingAgreesWithSummarisingAfresh, ()) {
    const auto some_rounds = rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 1000)));
    Node app;
    for (const auto& amounts : *rc::gen::resize(12, rc::gen::container<std::vector<std::vector<int>>>(some_rounds))) {
        std::vector<Node> rounds;
        for (const auto amount : amounts) {
            set_metric(rounds.emplace_back(), "runtime", 1);
            if (amount % 3 != 0) set_metric(rounds.back(), "energy", 1e6 + amount);
        }
        const auto run = parent("run", Level::Run, rounds);
        RC_ASSERT(can_pool(app, run) == !app.children.empty());
        pool_statistics(app, run);
        app.children.push_back(run);
    }
    const auto pooled = statistics(app, "energy");
    summarise_rounds(app);
    const auto afresh = statistics(app, "energy");
    for (const auto part :
         {&Statistics::sum, &Statistics::mean, &Statistics::deviation, &Statistics::least, &Statistics::most})
        RC_ASSERT(std::abs(as_double(pooled.*part) - as_double(afresh.*part)) < 1e-6);
}

TEST(Numbers, CastsStopAtTheEndsOfTheType) {
    EXPECT_EQ(cast_to(NumberType::Uint64, -1.5), Number(std::uint64_t{0}));
    EXPECT_EQ(cast_to(NumberType::Uint64, 1e30), Number(UINT64_MAX));
    EXPECT_EQ(cast_to(NumberType::Int64, UINT64_MAX), Number(INT64_MAX));
    EXPECT_EQ(cast_to(NumberType::Int32, 2.9), Number(std::int64_t{2}));
}

RC_GTEST_PROP(Numbers, ReadBackAsTheyWereWritten, (std::uint64_t bits, std::int32_t whole)) {
    for (const double number : {std::bit_cast<double>(bits), whole / 7.0, whole * 1e7}) {
        std::string text;
        append_json_number(text, number);
        if (std::isfinite(number)) RC_ASSERT(parse_number<double>(text).value_or(NAN) == number);
    }
}

TEST(Names, BecomeFitForFilesAndGroups) {
    for (const auto& [name, safe] :
         std::vector<std::pair<std::string, std::string>>{{"a/b", "a_b"},
                                                          {"", "_"},
                                                          {".", "_"},
                                                          {"..", "__"},
                                                          {std::string("a\0\n", 3), "a__"},
                                                          {"\xFF\xED\xA0\x80\xC0\xAF", "______"},
                                                          {"größe 1.5:😀", "größe 1.5:😀"}})
        EXPECT_EQ(safe_name(name), safe);
}

RC_GTEST_PROP(Names, StayShortValidAndDistinct, (const std::string& start)) {
    auto name = start;
    while (name.size() < 150) name += "€";
    const auto safe = safe_name(name + "a");
    RC_ASSERT(safe.size() <= 100U);
    RC_ASSERT(printable(safe) == safe && !safe.contains('/'));
    RC_ASSERT(safe_name(safe) == safe);
    RC_ASSERT(safe_name(name + "b") != safe);
}

TEST(Names, ATakenIdCountsOnFromTheHighest) {
    EXPECT_EQ(unused_run_id("a", {"a_1", "b"}), "a");
    EXPECT_EQ(unused_run_id("a", {"a"}), "a_1");
    EXPECT_EQ(unused_run_id("a", {"a", "a_9", "a_10", "a_x", "ab_50"}), "a_11");
}

TEST(PipeTable, CountsCharactersAndKeepsEachRowOnItsLine) {
    EXPECT_EQ(pipe_table({"A", "B"}, {{"1 µJ", "x|\n"}}), "|    A |    B |\n"
                                                          "|-----:|-----:|\n"
                                                          "| 1 µJ | x\\|\uFFFD |\n");
}

TEST(TextReport, LabelsAnEstimateAndEndsWithTheNotes) {
    auto run = make_run("r", 3.6, "2030", "estimated");
    run.attributes[std::string(attribute::notes)] = "One.\nTwo.\n";
    const auto text = text_report(parent("app", Level::App, {run}), run);
    EXPECT_TRUE(text.ends_with("it has used an estimated 0.00000100 kWh.\n\nNotes\n\n- One.\n- Two.")) << text;
}

TEST(TextReport, ShowsTheEnergyOfRegionsAndTheTimeOfShortOnes) {
    auto run = make_run("r", 10, "2030");
    run.children[0].regions = {Region{.id = "step",
                                      .calls_per_rank = make_statistics("n_runs", std::vector{2e6}),
                                      .metrics = {make_statistics("runtime", std::vector{2e-6, 4e-6}),
                                                  make_statistics("energy", std::vector{1500.0})}}};
    const auto text = text_report(parent("app", Level::App, {run}), run);
    EXPECT_TRUE(text.contains("|    Avg Runtime |     Avg Energy |\n")) << text;
    EXPECT_TRUE(text.contains("2000000 | 3.00 ± 1.00 µs | 1.50 ± 0.00 kJ |\n")) << text;
}

class Archive : public testing::Test {
protected:
    std::string store(const Node& run, Format format = Format::Hdf5) {
        const auto stored = store_run(folder_.path(), "a/b", run, format);
        return stored ? stored->id : stored.error().what;
    }
    [[nodiscard]] std::string file(std::string_view name) const { return fmt("{}/{}", folder_.path(), name); }
    [[nodiscard]] Node load(std::string_view name = "a_b.hdf5") const {
        return report::load_all_runs(file(name)).value_or(Node{});
    }
    [[nodiscard]] std::set<std::string> files() const {
        const auto names = os::list_directory(folder_.path());
        return {names.begin(), names.end()};
    }

private:
    TemporaryFolder folder_;
};

TEST_F(Archive, AddsRunsAndKeepsTheAppUpToDate) {
    const auto first = make_run("x/y", 10, "2030-02");
    EXPECT_EQ(store(first, Format::Text), "x_y");
    EXPECT_EQ(store(make_run("x/y", 30, "2030-03", "estimated"), Format::Csv), "x_y_1");
    EXPECT_EQ(store(make_run("x/y", 50, "2030-01"), Format::Json), "x_y_2");
    EXPECT_EQ(files(), (std::set<std::string>{"a_b.hdf5", "a_b.json", "a_b_x_y.txt", "a_b_x_y_1.csv"}));
    const auto app = load();
    ASSERT_EQ(app.children.size(), 3);
    EXPECT_EQ(to_json(app.children[0].children.at(0)), to_json(first.children[0]));
    EXPECT_EQ(to_json(app), os::read_file(file("a_b.json")));
    EXPECT_EQ(statistics(app, "energy").sum, Number(90.0));
    EXPECT_DOUBLE_EQ(as_double(statistics(app, "energy").deviation), std::sqrt(800.0 / 3));
    EXPECT_TRUE(can_pool(app, first));
    EXPECT_EQ(attribute_text(app, "creation_dt"), "2030-01");
    EXPECT_EQ(attribute_text(app, "last_execution_dt"), "2030-03");
    EXPECT_EQ(attribute_text(app, attribute::energy_source), "mixed");
}

TEST_F(Archive, StoresARunOnceButStillWritesItsExport) {
    store(make_run("r", 10, "2030-01"));
    EXPECT_EQ(store(make_run("r", 30, "2030-02")), "r_1");
    EXPECT_EQ(store(make_run("r", 30, "2030-02"), Format::Text), "r_1");
    EXPECT_EQ(load().children.size(), 2);
    EXPECT_TRUE(os::read_file(file("a_b_r_1.txt")).value_or("").contains("30.000 J"));
}

TEST_F(Archive, KeepsTheModeAndALinkAndClearsAStaleDraft) {
    store(make_run("one", 10, "2030"));
    std::filesystem::rename(file("a_b.hdf5"), file("real.hdf5"));
    std::filesystem::create_symlink("real.hdf5", file("a_b.hdf5"));
    chmod(file("real.hdf5").c_str(), 0640);
    ASSERT_TRUE(os::write_file(file(".real.hdf5.draft"), "half"));
    EXPECT_EQ(store(make_run("two", 10, "2030")), "two");
    EXPECT_EQ(load("real.hdf5").children.size(), 2);
    EXPECT_EQ(std::filesystem::status(file("real.hdf5")).permissions(), std::filesystem::perms{0640});
    EXPECT_EQ(files(), (std::set<std::string>{"a_b.hdf5", "real.hdf5"}));
}

TEST_F(Archive, LeavesAForeignFileAlone) {
    ASSERT_TRUE(os::write_file(file("a_b.hdf5"), "someone's data"));
    EXPECT_TRUE(store(make_run("r", 10, "2030"), Format::Text).contains("a_b.hdf5 is damaged, or is not a result"));
    EXPECT_EQ(os::read_file(file("a_b.hdf5")), "someone's data");
    EXPECT_EQ(files().size(), 1);
}

TEST_F(Archive, KeepsRegionsWhoseSafeNamesAreTheSame) {
    auto run = make_run("r", 10, "2030");
    const auto calls = make_statistics("n_runs", std::vector{1.0});
    run.children[0].regions = {Region{.id = "io/read", .calls_per_rank = calls},
                               Region{.id = "io_read", .calls_per_rank = calls}};
    store(run);
    Words ids;
    const auto app = load();
    for (const auto& region : app.children.at(0).children.at(0).regions.value_or(std::vector<Region>{}))
        ids.push_back(region.id);
    EXPECT_EQ(ids, (Words{"io_read", "io_read_1"}));
}

} // namespace
} // namespace stint::results
