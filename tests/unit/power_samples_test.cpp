#include "meter/curve.hpp"
#include "meter/power_samples.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace stint::meter {
namespace {

using std::chrono::milliseconds;

constexpr std::uint64_t watt = 1'000'000;

std::vector<std::vector<std::int64_t>> rows_of(std::string_view name) {
    std::vector<std::vector<std::int64_t>> rows;
    for (const auto& line : split_list(os::read_file(fmt("{}/tests/unit/data/{}", STINT_SOURCE, name)).value(), "\n")) {
        if (line.starts_with('#')) continue;
        auto& row = rows.emplace_back();
        for (const auto& cell : split_list(line, ",")) row.push_back(std::stoll(cell));
    }
    return rows;
}

Curve over_a_steady_gauge(Nanoseconds length, std::vector<PowerSpan> spans) {
    return Curve::of_gauge({.times = {Seconds(0), length / 2, length},
                            .values = {100 * watt, 100 * watt, 100 * watt},
                            .spans = std::move(spans)},
                           1e-6);
}

TEST(PowerSamples, GiveTheBurstsOfARecordedH100) {
    std::vector<PowerSample> samples;
    for (const auto& row : rows_of("h100-samples.csv"))
        samples.push_back({Duration(row[0]), 1000 * static_cast<std::uint64_t>(row[1])});
    const auto spans = spans_of(samples);
    EXPECT_LT(spans.size(), samples.size() / 2);
    const auto energy = over_a_steady_gauge(samples.back().at, spans);
    const auto bursts = rows_of("h100-bursts.csv");
    ASSERT_EQ(bursts.size(), 12U);
    for (const auto& row : bursts) {
        const auto counted = static_cast<double>(row[2]) / 1000;
        EXPECT_NEAR(energy.between(Duration(row[0]), Duration(row[1])), counted, 0.03 * counted) << row[0];
    }
}

TEST(PowerSamples, TheGaugeStandsWhereTheyAreFarApart) {
    const std::vector<PowerSample> samples{{milliseconds(1000), 500 * watt},
                                           {milliseconds(1020), 300 * watt},
                                           {milliseconds(2500), 900 * watt},
                                           {milliseconds(2520), 200 * watt}};
    const auto energy = over_a_steady_gauge(Seconds(4), spans_of(samples));
    EXPECT_NEAR(energy.between(milliseconds(1000), milliseconds(1020)), 6, 1e-9);
    EXPECT_NEAR(energy.between(milliseconds(1020), milliseconds(2500)), 148, 1e-9);
    EXPECT_NEAR(energy.total(), 400 + 4 + 2, 1e-9);
}

TEST(PowerSamples, NoneCountsTwiceOrOutsideTheRound) {
    const auto energy = over_a_steady_gauge(Seconds(4), {{Seconds(-1), Seconds(1), 200 * watt},
                                                         {Seconds(0), Seconds(1), 200 * watt},
                                                         {Seconds(3), Seconds(9), 300 * watt}});
    EXPECT_NEAR(energy.total(), 200 + 200 + 300, 1e-9);
}

} // namespace
} // namespace stint::meter
