#include "meter/discovery.hpp"
#include "meter/node_accounts.hpp"
#include "support.hpp"

#include <fstream>

namespace stint::meter {
namespace {

using std::chrono::milliseconds;

// A machine of two CPUs, whose clock and /proc/stat move when they are told to.
class Machine {
public:
    Machine() {
        const auto cpus = folder_.path() + "/devices/system/cpu";
        std::filesystem::create_directories(cpus);
        std::ofstream(cpus + "/online") << "0-1\n";
        run({}, 0);
    }

    void run(milliseconds time, std::size_t busy_cpus) {
        now_ += time;
        std::ofstream file(stat_);
        for (std::size_t cpu = 0; cpu < ticks_.size(); ++cpu) {
            auto& [busy, idle] = ticks_.at(cpu);
            (cpu < busy_cpus ? busy : idle) += time / milliseconds(10);
            file << fmt("cpu{} {} 0 0 {} 0 0 0 0\n", cpu, busy, idle);
        }
    }

    [[nodiscard]] Discovery discovery() const {
        return {.sysfs = folder_.path(), .estimate = {.cpu_tdp = 100}, .load = {.file = stat_}};
    }
    [[nodiscard]] os::Tick now() const { return now_; }

private:
    TemporaryFolder folder_;
    std::string stat_ = folder_.path() + "/stat";
    std::array<std::pair<std::int64_t, std::int64_t>, 2> ticks_{};
    os::Tick now_ = os::tick() + std::chrono::hours(1); // after anything that is made with the real clock
};

double millions_of_first(Source& source, os::Tick now) {
    std::vector<Reading> readings(source.sensors.size());
    source.read(now, readings);
    return static_cast<double>(readings[0].value) / 1e6;
}

RC_GTEST_PROP(CpuLoad, IsWholeForASlowReaderBesideAQuickOne, ()) {
    Machine machine;
    auto found = machine.discovery();
    find_estimate(found);
    find_system(found);
    auto& estimate = found.sources.at(0);
    auto& usage = found.sources.at(1);
    RC_ASSERT(usage.sensors[0].name == "CPU_USAGE_0");
    for (auto* source : {&estimate, &usage}) millions_of_first(*source, machine.now());

    double busy_seconds = 0;
    double joules = 0;
    for (const bool is_busy : *rc::gen::container<std::vector<bool>>(rc::gen::arbitrary<bool>())) {
        machine.run(milliseconds(100), is_busy ? 2 : 0);
        busy_seconds += is_busy ? 0.1 : 0;
        joules += is_busy ? 10.2 : 1.2;
        RC_ASSERT(std::abs(millions_of_first(estimate, machine.now()) - joules) < 1e-3);
    }
    RC_ASSERT(std::abs(millions_of_first(usage, machine.now()) - busy_seconds) < 1e-3);
}

// Of the 100 J that the machine uses in a job's one second, with the job busy on one CPU.
double joules_of_a_job(std::size_t busy_before, std::size_t busy_with_it) {
    Machine machine;
    auto found = machine.discovery();
    found.sources.push_back({.sensors = {{"cpu", "test", Device::Cpu}},
                             .read = [began = machine.now()](os::Tick now, std::span<Reading> readings) {
                                 readings[0] = Reading::of(std::llround(100e6 * in_seconds(now - began)));
                             }});
    NodeAccounts accounts(std::move(found));
    machine.run(std::chrono::minutes(10), busy_before);
    const auto job = accounts.open({.cpus = 1}, machine.now());
    machine.run(Seconds(1), busy_with_it);
    const auto account = accounts.statement(job, {.is_last = true}, machine.now());
    return static_cast<double>(account.energy.value_or(Energy{}).total().count) / 1e6;
}

TEST(CpuLoad, FromBeforeAJobHasNoPartInItsShare) {
    for (const std::size_t busy_before : {0U, 2U}) {
        EXPECT_NEAR(joules_of_a_job(busy_before, 2), 50, 1e-3) << busy_before;
        EXPECT_NEAR(joules_of_a_job(busy_before, 1), 100 * 1.15 / 1.3, 1e-3) << busy_before;
    }
}

} // namespace
} // namespace stint::meter
