// What the HTML report says of a job, and the traces that it draws.
#include "page/quantities.hpp"
#include "report/pages.hpp"
#include "support.hpp"

#include <algorithm>

namespace stint::report {
namespace {

using namespace std::chrono_literals;

Microjoules joules(std::uint64_t count) { return {count * 1'000'000}; }

// It holds 4 CPUs, 2 GPUs and 8 GiB. For 10 s it idles at 30 W; for 30 s it keeps 2 CPUs and a GPU busy at 290 W.
JobAccount training() {
    const Energy energy{.cpu = EnergyPart{joules(2800), true},
                        .gpu = EnergyPart{joules(6200)},
                        .basis = "a TDP of 100 W",
                        .grid = Grid{1.2, 400, "a table"}};
    Profile profile{.host = "node0", .started = noon, .cpus = 4, .gpus = 2, .memory = {8192}, .energy = energy};
    profile.points = {{10s, joules(100), {}, joules(200), 0s, 0s, {1U << 30U}},
                      {40s, joules(2800), {}, joules(6200), 60s, 30s, {2U << 30U}}};
    profile.regions = {{"load", 1, 10s, std::nullopt}, {"step", 300, 30s, joules(8700)}};
    Job job{.id = JobId{7},
            .array_id = JobId{7},
            .state = State::Completed,
            .submitted = noon - 5s,
            .started = noon,
            .ended = noon + 40s};
    job.placement = {.cpus = {0, 1, 2, 3}, .memory = {8192}, .gpus = {"0", "1"}};
    job.energy = energy;
    return {.job = job, .profiles = {profile}};
}

using Amounts = std::map<std::string, std::string>;

Amounts waste_of(const Page& page) {
    Amounts amounts;
    for (const auto& waste : page.waste) amounts[waste.label] = waste.amount;
    return amounts;
}

Words values_of(const Page& page) {
    Words values;
    for (const auto& figure : page.figures) values.push_back(figure.value);
    return values;
}

TEST(JobPage, HasTheFiguresWithTheirInputs) {
    const auto page = job_page(training(), noon + 1h);
    ASSERT_EQ(values_of(page), (Words{"40.0 s", "9.00 kJ", "1.20 g"}));
    EXPECT_EQ(page.figures[1].tag, "mixed");
    EXPECT_TRUE(page.figures[1].details.back().contains("a TDP of 100 W"));
    EXPECT_EQ(page.figures[2].details.front(), "At 400 g/kWh, with a PUE of 1.2");
    EXPECT_EQ(page.hosts.at(0).power().peak(), 290);
    EXPECT_FALSE(page.hosts[0].memory_power.is_known());
    EXPECT_EQ(page.tables.at(0).rows, (std::vector<Words>{{"step", "300", "30.0 s", "100 ms", "8.70 kJ"},
                                                          {"load", "1", "10.0 s", "10.0 s", std::string(absent)}}));
}

TEST(JobPage, CountsWhatWasWasted) {
    auto account = training();
    Amounts expected{{"Idle CPUs", "1 min 40 s of 2 min 40 s CPU time"},
                     {"Idle GPUs", "50.0 s of 1 min 20 s GPU time"},
                     {"Unused memory", "6 GiB of 8 GiB"},
                     {"Energy while idle", "300 J of 9.00 kJ"}};
    EXPECT_EQ(waste_of(job_page(account, noon)), expected);
    account.earlier_runs = {account.job};
    expected["Energy of failures"] = "9.00 kJ of 18.0 kJ";
    EXPECT_EQ(waste_of(job_page(account, noon)), expected);
    account.job.state = State::TimedOut;
    expected["Energy of failures"] = "18.0 kJ of 18.0 kJ";
    EXPECT_EQ(waste_of(job_page(account, noon)), expected);
}

TEST(JobPage, CallsNothingIdleThatItCannotSee) {
    auto account = training();
    account.profiles[0].energy = Energy{.cpu = EnergyPart{joules(2800)}};
    const auto waste = waste_of(job_page(account, noon));
    EXPECT_TRUE(waste.contains("Idle CPUs"));
    EXPECT_FALSE(waste.contains("Idle GPUs"));
    EXPECT_FALSE(waste.contains("Energy while idle"));
}

TEST(JobPage, AbsentEnergyIsNotZero) {
    auto account = training();
    account.profiles.clear();
    for (const auto& energy : {std::optional<Energy>(), std::optional(Energy{.grid = Grid{}})}) {
        account.job.energy = energy;
        const auto page = job_page(account, noon);
        EXPECT_EQ(values_of(page), (Words{"40.0 s", std::string(absent), std::string(absent)}));
        EXPECT_TRUE(page.waste.empty());
    }
}

TEST(JobPage, AnArrayAddsUpItsTasksAndListsFailuresFirst) {
    JobAccount array{.job = training().job};
    for (TaskIndex index = 0; index < 2 * most_rows; ++index) {
        auto& job = array.tasks.emplace_back(training()).job;
        job.array = ArrayShape{};
        job.task = index;
        if (index == 333) job.state = State::Failed;
    }
    const auto page = job_page(array, noon);
    EXPECT_EQ(page.state, "399 COMPLETED, 1 FAILED");
    EXPECT_EQ(values_of(page), (Words{"4 h 27 min", "3.60 MJ", "480 g"}));
    ASSERT_EQ(page.tables.at(0).rows.size(), most_rows);
    EXPECT_EQ(page.tables[0].rows[0][0], "7_333");
}

RC_GTEST_PROP(Trace, ThinningKeepsTheExtremesAndTheIntegral, ()) {
    const auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 1000)));
    const auto most = *rc::gen::inRange<std::size_t>(1, 20);
    Trace trace;
    for (const auto value : values) trace.add(trace.end() + 0.1 + value % 7, value);
    const auto slices = thin(trace, most);
    double integral = 0;
    double from = 0;
    for (const auto& slice : slices) integral += slice.mean * (slice.until - std::exchange(from, slice.until));
    RC_ASSERT(slices.size() <= most);
    RC_ASSERT(std::abs(integral - trace.integral()) < 1e-6);
    RC_ASSERT(std::ranges::max(slices, {}, &Slice::most).most == std::ranges::max(values));
    RC_ASSERT(std::ranges::min(slices, {}, &Slice::least).least == std::ranges::min(values));
}

TEST(Trace, SensorsWithTheirOwnTimesAddUpAndAGapStaysAGap) {
    Trace sum;
    sum.add(2, 10);
    sum.add(4, 20);
    Trace more;
    more.add(1, 1);
    more.add(3, NAN);
    more.add(4, 3);
    add_to(sum, more);
    EXPECT_EQ(sum.integral(), 11 + 23);
    EXPECT_EQ(sum.known_time(), 2);
}

TEST(Quantities, RoundWithoutMisleading) {
    EXPECT_EQ(time_text(59.99), "1 min");
    EXPECT_EQ(time_text(3599.9), "1 h");
    EXPECT_EQ(time_text(86'399), "1 d");
    EXPECT_EQ(bytes_text(0x1p30 - 1), "1 GiB");
    EXPECT_EQ(percent_text(0.999), ">99%");
    EXPECT_EQ(percent_text(0.001), "<1%");
}

} // namespace
} // namespace stint::report
