// The manual's table of the estimate's error is what the model gives on independent readings.
#include "core/text.hpp"
#include "meter/power_model.hpp"
#include "os/files.hpp"

#include <gtest/gtest.h>

namespace stint::meter {
namespace {

TEST(Estimate, HasTheErrorThatTheManualGives) {
    struct Mean {
        double sum = 0;
        double count = 0;
    };
    std::map<std::string, std::array<Mean, 3>> errors; // below half load, from there on, and at full load
    for (const auto& line :
         split_list(os::read_file(STINT_SOURCE "/tests/unit/data/codecarbon-rapl.csv").value(), "\n")) {
        if (line.starts_with('#')) continue;
        const auto cells = split_list(line, ",");
        const auto number = [&](std::size_t at) { return parse_number<double>(cells.at(at)).value(); };
        const auto load = number(2) / 100;
        const auto error = (PowerModel{.cpu_tdp = number(1)}.cpu_watts(load) / number(3)) - 1;
        const auto add = [&](Mean& mean) { mean = {mean.sum + error, mean.count + 1}; };
        add(errors[cells[0]].at(load < 0.5 ? 0 : 1));
        if (load > 0.99) add(errors[cells[0]][2]);
    }
    ASSERT_EQ(errors.size(), 4U);
    const auto manual = os::read_file(STINT_SOURCE "/docs/energy.md").value();
    for (const auto& [cpu, means] : errors) {
        auto row = fmt("| {} |", cpu);
        for (const auto& [sum, count] : means) {
            const auto percent = std::lround(100 * sum / count);
            row += fmt(" {}{}% |", percent > 0 ? "+" : "", percent);
        }
        EXPECT_TRUE(manual.contains(row)) << row;
    }
}

} // namespace
} // namespace stint::meter
