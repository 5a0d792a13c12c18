#include "agent/thinning.hpp"
#include "meter/counter.hpp"
#include "meter/node_accounts.hpp"
#include "meter/power_model.hpp"
#include "meter/regions.hpp"
#include "meter/sampler.hpp"
#include "os/files.hpp"
#include "support.hpp"

#include <algorithm>
#include <fcntl.h>
#include <numeric>
#include <set>

namespace stint::meter {
namespace {

using std::chrono::milliseconds;
using State = Reading::State;

constexpr std::uint64_t joule = 1'000'000;
constexpr os::Tick start{Seconds(1000)};

// A zone that draws 100 W, behind a counter that wraps at `range`.
Source steady_zone(std::uint64_t range) {
    const Counter counter(range);
    return {.sensors = {{"cpu", "test", Device::Cpu}},
            .pace = {.longest = counter.longest_gap()},
            .read = [range, counter = counter](os::Tick now, std::span<Reading> readings) mutable {
                const auto microseconds = std::chrono::floor<Duration>(now - start).count();
                readings[0] = counter.take(100 * static_cast<std::uint64_t>(microseconds) % range);
            }};
}

// Samples on a clock that jumps to each next time, but for `lateness`.
Journal sampled(Source source, Nanoseconds period, Nanoseconds length, Nanoseconds lateness = {},
                bool closely = false) {
    const TemporaryFolder folder;
    const auto path = folder.path() + "/journal";
    JournalWriter writer(os::open_file(path, O_WRONLY | O_CREAT).value(), {.sensors = source.sensors});
    std::vector<Source> sources;
    sources.push_back(std::move(source));
    auto now = start;
    Sampler sampler(std::move(sources), period, writer, [&] { return now; });
    sampler.watch_energy_closely(closely);
    sampler.begin_round();
    while ((now = sampler.next_time() + lateness) < start + length) sampler.advance();
    now = start + length;
    sampler.mark_end();
    EXPECT_TRUE(writer.flush());
    return read_journal(path, Reach::Everything).value();
}

TEST(Counter, WrapsAtItsOwnRange) {
    Counter counter(262'143'328'850);
    const auto first = counter.take(262'100'000'000).value;
    EXPECT_EQ(counter.take(56'671'150).value - first, 100 * joule);
}

TEST(Counter, AFailedReadIsNoZero) {
    Counter counter(1000 * joule);
    counter.take(100 * joule);
    EXPECT_EQ(counter.take(std::nullopt).state, State::Failed);
    EXPECT_EQ(counter.take(500 * joule).value, 500 * joule);
}

TEST(Counter, AResetIsNoWrap) {
    Counter counter(1000 * joule);
    counter.take(600 * joule);
    counter.distrust();
    const auto after = counter.take(1 * joule);
    EXPECT_EQ(after.state, State::Restarted);
    EXPECT_EQ(after.value, 600 * joule);
    EXPECT_EQ(counter.take(3 * joule).value, 602 * joule);
}

RC_GTEST_PROP(Sampler, GivesTheExactEnergyAtAnyPeriod, ()) {
    const milliseconds period(*rc::gen::inRange(20, 60'000));
    const milliseconds length(*rc::gen::inRange(1, 120'000));
    const auto range = *rc::gen::inRange<std::uint64_t>(500, 5000) * joule;
    const auto journal = sampled(steady_zone(range), period, length, milliseconds(*rc::gen::inRange(0, 10)));
    const auto& values = journal.rounds.at(0).tracks.at(0).values;
    RC_ASSERT(values.back() - values.front() == static_cast<std::uint64_t>(length.count()) * 100'000);
}

TEST(Sampler, RowsFollowThePeriodThoughTheCounterIsReadMoreOften) {
    const auto round = sampled(steady_zone(1000 * joule), Seconds(25), Seconds(100)).rounds.at(0);
    ASSERT_EQ(round.rows.size(), 5U);
    const auto energy = Curve::of_counter(round.tracks[0], 1e-6);
    for (std::size_t row = 1; row < round.rows.size(); ++row)
        EXPECT_DOUBLE_EQ(energy.between(round.rows[row - 1], round.rows[row]), 2500);
}

TEST(Sampler, LatenessDoesNotAddUp) {
    const auto rows = sampled(steady_zone(1000 * joule), milliseconds(10), Seconds(10), milliseconds(3)).rounds[0].rows;
    ASSERT_EQ(rows.size(), 1001U);
    EXPECT_EQ(rows[999] - rows[0], milliseconds(9993));
}

RC_GTEST_PROP(Sampler, ACounterGivesABurstOfHalfASecondWithinThreePerCent, ()) {
    const Duration began(*rc::gen::inRange(1'000'000, 2'000'000));
    const milliseconds length(500);
    Source zone{.sensors = {{"cpu", "test", Device::Cpu}}, .read = [=](os::Tick now, std::span<Reading> readings) {
                    const auto busy =
                        std::clamp<Duration>(std::chrono::floor<Duration>(now - start) - began, {}, length);
                    readings[0] = Reading::of(100 * static_cast<std::uint64_t>(busy.count()));
                }};
    const auto track = sampled(std::move(zone), Seconds(1), Seconds(3), {}, true).rounds.at(0).tracks.at(0);
    const auto from = start.time_since_epoch() + began;
    RC_ASSERT(Curve::of_counter(track, 1e-6).between(from, from + length) > 0.97 * 50);
}

TEST(Sampler, ACostlySourceKeepsItsOwnPace) {
    auto source = steady_zone(100'000 * joule);
    source.pace = {.shortest = Seconds(10), .longest = Seconds(10), .is_costly = true};
    EXPECT_EQ(sampled(std::move(source), milliseconds(100), Seconds(35)).rounds[0].tracks[0].times.size(), 5U);
}

TEST(SampleJournal, EveryCutLeavesWhatCameBefore) {
    const TemporaryFolder folder;
    const auto path = folder.path() + "/journal";
    JournalWriter writer(os::open_file(path, O_WRONLY | O_CREAT).value(), {.sensors = {{"a"}, {"b"}}});
    writer.add(RoundBegan{Seconds(5)});
    ASSERT_TRUE(writer.flush());
    const auto beginning = os::read_file(path).value().size();
    const std::vector<std::uint64_t> values{7, 1ULL << 50U, 3, 3};
    for (const auto value : values) writer.add_sample(Seconds(1), true, std::array{Reading{}, Reading::of(value)});
    ASSERT_TRUE(writer.flush());
    const auto whole = os::read_file(path).value();

    std::set<std::size_t> lengths;
    for (auto size = beginning; size <= whole.size(); ++size) {
        ASSERT_TRUE(os::write_file(path, whole.substr(0, size) + std::string(40, '\0')));
        const auto tracks = read_journal(path, Reach::Everything).value().rounds.at(0).tracks;
        EXPECT_TRUE(tracks[0].values.empty());
        ASSERT_LE(tracks[1].values.size(), values.size());
        EXPECT_TRUE(std::equal(tracks[1].values.begin(), tracks[1].values.end(), values.begin()));
        lengths.insert(tracks[1].values.size());
    }
    EXPECT_EQ(lengths.size(), values.size() + 1);
}

TEST(SampleJournal, EndsAtATimeThatNoClockGave) {
    for (const auto damaged : {Nanoseconds(-1), Nanoseconds::max()}) {
        const TemporaryFolder folder;
        const auto path = folder.path() + "/journal";
        JournalWriter writer(os::open_file(path, O_WRONLY | O_CREAT).value(), {.sensors = {{"a"}}});
        writer.add(RoundBegan{Seconds(5)});
        for (const auto after : {Nanoseconds(Seconds(1)), damaged, Nanoseconds(Seconds(1))})
            writer.add_sample(after, true, std::array{Reading::of(7)});
        ASSERT_TRUE(writer.flush());
        EXPECT_EQ(read_journal(path, Reach::Everything).value().rounds.at(0).rows,
                  std::vector{Nanoseconds(Seconds(6))});
    }
}

TEST(SampleJournal, ANewerFormatIsNamed) {
    const TemporaryFolder folder;
    ASSERT_TRUE(os::write_file(folder.path() + "/journal", "stint samples 3\n..."));
    EXPECT_TRUE(read_journal(folder.path() + "/journal", Reach::Everything).error().what.contains("newer version"));
}

TEST(Curve, AGapIsFilledFromBothSides) {
    const Track track{{Seconds(0), Seconds(1), Seconds(3), Seconds(4)}, {0, 100, 100, 400}, {2}};
    EXPECT_DOUBLE_EQ(Curve::of_counter(track, 1).total(), 100 + (2 * 200) + 300);
}

RC_GTEST_PROP(Regions, ShareExactlyTheTimeThatTheyCover, ()) {
    constexpr int length = 50;
    std::vector<Call> calls;
    std::set<int> covered;
    for (const auto entry : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, length))) {
        const auto exit = *rc::gen::inRange(entry + 1, length + 1);
        calls.push_back({Seconds(entry), Seconds(exit)});
        for (auto second = entry; second < exit; ++second) covered.insert(second);
    }
    std::ranges::sort(calls, {}, &Call::entered);
    Curve energy;
    energy.add_point({}, 0);
    energy.add_point(Seconds(length), 100.0 * length);
    const auto shares = shares_of(calls, energy);
    RC_ASSERT(std::abs(std::reduce(shares.begin(), shares.end()) - (100.0 * static_cast<double>(covered.size()))) <
              1e-6);
    RC_ASSERT(std::ranges::all_of(shares, [](double share) { return share > 0; }));
}

TEST(Shares, ABusyJobPaysMoreAndOthersWorkIsNobodys) {
    const auto pair = split_node(std::array{CpuUse{1, 1}, CpuUse{1, 0}}, {2, 1});
    EXPECT_DOUBLE_EQ(pair[0], 1.15 / 1.3);
    EXPECT_DOUBLE_EQ(pair[1], 0.15 / 1.3);
    EXPECT_DOUBLE_EQ(split_node(std::array{CpuUse{1, 1}}, {2, 2})[0], 0.5);
    EXPECT_DOUBLE_EQ(split_node(std::array{CpuUse{2, 0}}, {2, 2})[0], 1);
}

RC_GTEST_PROP(NodeAccounts, NeverGiveOutMoreThanWasUsed, ()) {
    Discovery found;
    found.sources.push_back(steady_zone(1000 * joule));
    NodeAccounts accounts(std::move(found));
    auto now = start;
    std::vector<NodeAccounts::Number> open;
    std::uint64_t given = 0;
    Nanoseconds occupied{};
    const auto close_one = [&](std::size_t at) {
        given += accounts.statement(open[at], {.is_last = true}, now).energy.value_or(Energy{}).total().count;
        accounts.close(open[at]);
        open.erase(open.begin() + static_cast<std::ptrdiff_t>(at));
    };
    for (const auto event : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 3))) {
        const milliseconds pause(*rc::gen::inRange(0, 400));
        now += pause;
        if (!open.empty()) occupied += pause;
        const auto at = *rc::gen::inRange<std::size_t>(0, std::max<std::size_t>(1, open.size()));
        if (event == 0 || open.empty()) open.push_back(accounts.open({*rc::gen::inRange(1U, 5U)}, now));
        else if (event == 1) accounts.statement(open[at], {.busy_cpus = *rc::gen::inRange(0, 6)}, now);
        else close_one(at);
    }
    while (!open.empty()) close_one(0);
    RC_ASSERT(static_cast<double>(given) <= 100e6 * in_seconds(occupied) + 1);
    RC_ASSERT((given > 0) == (occupied > Nanoseconds{}));
}

TEST(AnchoredTotal, FollowsTheCounterAndNeverTakesBack) {
    AnchoredTotal total;
    EXPECT_EQ(total.add_gauge(330), 330);
    EXPECT_EQ(total.add_counter(200), 0);
    EXPECT_EQ(total.add_gauge(100), 0);
    EXPECT_EQ(total.add_counter(300), 170);
    EXPECT_EQ(total.add_gauge(50) + total.add_counter(0) + total.add_gauge(50), 100);
}

TEST(Thinning, AWeekStaysSmallEvenAndWhole) {
    constexpr std::uint64_t week = 604'800;
    std::vector<ProfilePoint> points;
    agent::Thinning thinning;
    for (std::uint64_t second = 1; second <= week; ++second)
        thinning.add(points, {.at = Seconds(second), .cpu_energy = {second}, .peak_memory = {second == 777 ? 9U : 1U}});
    ASSERT_GE(points.size(), agent::most_points / 2);
    ASSERT_LT(points.size(), agent::most_points);
    EXPECT_EQ(points.back().cpu_energy.count, week);
    EXPECT_EQ(points.front().peak_memory.count, 9U);
    for (std::size_t at = 1; at < points.size(); ++at)
        EXPECT_LT(points[at].at - points[at - 1].at, Seconds(week / 200));
}

TEST(PowerModel, AVmHasItsShareOfTheHost) {
    constexpr Bytes memory{32ULL << 30U};
    const auto model = model_power({"Standard_F16s_v2"}, {}, 16, memory);
    EXPECT_DOUBLE_EQ(model.cpu_tdp, 2 * 205 * 16.0 / 72);
    EXPECT_DOUBLE_EQ(model.memory_watts, 32 * 0.284);
    EXPECT_DOUBLE_EQ(model.cpu_watts(0.3), model.cpu_tdp * (0.32 + 0.75) / 2);
    EXPECT_DOUBLE_EQ(model_power({"STANDARD_F16S_V2"}, {"Xeon(R) Platinum 8272CL"}, 16, memory).cpu_tdp,
                     2 * 195 * 16.0 / 72);
}

TEST(PowerModel, AConstrainedSizeHasTheWholeHost) {
    const auto model = model_power({"Standard_HB120-12rs_v3"}, {}, 12, {});
    EXPECT_DOUBLE_EQ(model.cpu_watts(1), 560 * 0.32);
}

TEST(PowerModel, AnUnknownSizeFallsBackOnTheCpu) {
    const auto milan =
        parse_processor("vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n"
                        "siblings\t: 8\ncpu cores\t: 4\n");
    EXPECT_DOUBLE_EQ(model_power({"Standard_Z8"}, milan, 8, {}).cpu_tdp, 280 * 4.0 / 64);
    EXPECT_DOUBLE_EQ(model_power({}, {}, 8, {}).cpu_tdp, 28);
    EXPECT_DOUBLE_EQ(model_power({"Standard_F16s_v2", 50}, milan, 8, {}).cpu_tdp, 50);
}

TEST(MemoryShares, FollowMemory) {
    const std::array jobs{Bytes{10}, Bytes{30}};
    EXPECT_EQ(split_memory(jobs, Bytes{80}, false), (std::vector{0.125, 0.375}));
    EXPECT_EQ(split_memory(jobs, Bytes{80}, true), (std::vector{0.25, 0.75}));
    EXPECT_EQ(split_memory(jobs, Bytes{20}, false), (std::vector{0.25, 0.75}));
}

} // namespace
} // namespace stint::meter
