#include "analysis/host_round.hpp"
#include "controller/grid.hpp"
#include "monitor/ini.hpp"
#include "monitor/launch.hpp"
#include "monitor/patterns.hpp"
#include "monitor/settings.hpp"
#include "results/metrics.hpp"
#include "support.hpp"
#include <algorithm>

namespace stint::monitor {
namespace {

TEST(Launch, SrunTellsEachNodesTasks) {
    Environment step{{"SLURM_JOB_ID", "7"}, {"SLURM_STEP_ID", "2"}, {"SLURM_STEP_NUM_TASKS", "7"},
                     {"SLURM_PROCID", "6"}, {"SLURM_NODEID", "3"},  {"SLURM_STEP_TASKS_PER_NODE", "2(x3),1"}};
    const auto last = find_launch(step);
    EXPECT_EQ(std::tuple(last.rank, last.ranks, last.local_ranks), std::tuple(6U, 7U, 1U));
    step["SLURM_NODEID"] = "2";
    EXPECT_EQ(find_launch(step).local_ranks, 2U);
    EXPECT_EQ(find_launch(step).id, last.id);
    step["SLURM_STEP_ID"] = "3";
    EXPECT_NE(find_launch(step).id, last.id);
}

TEST(Launch, ABatchScriptIsNoRank) {
    EXPECT_EQ(find_launch({{"SLURM_JOB_ID", "7"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}}).id, "");
}

TEST(Launch, MpirunCountsBeforeTheStepThatItsHelpersRunIn) {
    const auto launch = find_launch({{"SLURM_STEP_NUM_TASKS", "2"},
                                     {"SLURM_PROCID", "1"},
                                     {"OMPI_COMM_WORLD_RANK", "5"},
                                     {"OMPI_COMM_WORLD_SIZE", "8"},
                                     {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}});
    EXPECT_EQ(std::tuple(launch.rank, launch.ranks, launch.local_ranks), std::tuple(5U, 8U, 4U));
}

TEST(Patterns, MatchTheStartAndKeepTheirOwnCommas) {
    const auto patterns = Patterns::parse(R"(CPU_USAGE_\d{1,2}$, RAM  NET_(READ|WRITE))").value_or(Patterns());
    for (const auto* name : {"CPU_USAGE_12", "RAM_USAGE", "NET_READ_BYTES"}) EXPECT_TRUE(patterns.match(name)) << name;
    for (const auto* name : {"CPU_USAGE_123", "DRAM"}) EXPECT_FALSE(patterns.match(name)) << name;
    EXPECT_FALSE(Patterns::parse("CPU_("));
}

RC_GTEST_PROP(Settings, WhatShowconfPrintsReadsBackTheSame, ()) {
    const auto text = *rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("a%=:#;[]$"))));
    Settings settings;
    RC_ASSERT(settings.set("price_unit", text).has_value());
    const auto entries = parse_ini(settings.as_ini(), "x").value();
    RC_ASSERT(std::ranges::find(entries, "price_unit", &IniEntry::key)->value == text);
}

RC_GTEST_PROP(Ini, AnyTextIsReadOrRefusedByLine, ()) {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a []=\n\n\r%#")));
    const auto entries = parse_ini(text, "x.ini");
    if (!entries) RC_ASSERT(entries.error().what.starts_with("x.ini:"));
}

TEST(Analysis, EnergyIsTheCountersAndPowerIsWeightedByTime) {
    using std::chrono::milliseconds;
    const std::vector<meter::Nanoseconds> times{Seconds(0), Seconds(1), Seconds(2), milliseconds(2001)};
    meter::RoundRecord round{.rows = times, .tracks = {{times, {0, 300'000'000, 350'000'000, 350'000'000}}}};
    analysis::Remarks remarks;
    const auto host =
        analysis::analyse_host({.host = "n", .sensors = {{"cpu", "test", meter::Device::Cpu}}}, round, remarks);
    EXPECT_EQ(results::amount_of(host.node.metrics, "energy"), 350);
    EXPECT_NEAR(results::amount_of(host.node.metrics, "power").value_or(0), 350 / 2.001, 1e-3);
}

TEST(Analysis, TimesStayApartAfterAWeek) {
    const std::vector<meter::Nanoseconds> times{{}, std::chrono::days(7), std::chrono::days(7) + Duration(200)};
    const auto seconds = std::get<std::vector<double>>(analysis::as_seconds(times, {}, true));
    EXPECT_NEAR(seconds[2] - seconds[1], 200e-6, 1e-9);
}

TEST(Grid, SettingsWinOverTheRegion) {
    EXPECT_EQ(controller::grid_of({}, "swedencentral").grams_per_kwh, 25);
    EXPECT_EQ(controller::grid_of({}, "nowhere").pue, 1.185);
    const auto set = controller::grid_of({.emissions_factor = 0}, "westeurope");
    EXPECT_EQ(std::tuple(set.pue, set.grams_per_kwh, set.source), std::tuple(1.14, 0.0, "as set"));
}

} // namespace
} // namespace stint::monitor
