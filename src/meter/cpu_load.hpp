#pragma once

#include "meter/kernel_file.hpp"
#include "os/host.hpp"

namespace stint::meter {

struct LoadReading {
    std::string file = "/proc/stat";
    // The kernel counts in 10 ms, so reading more often would tell nothing.
    Duration shortest_gap = std::chrono::milliseconds(10);
};

// How busy each CPU has been since the last time of asking. So each reader needs its own: one that shared it would
// take the load since another's read for that of its whole interval.
class CpuLoad {
public:
    struct Cpu {
        std::uint32_t number = 0;
        double busy = 0; // from 0 to 1
        std::uint64_t busy_ticks = 0;
        std::uint64_t all_ticks = 0;
    };

    explicit CpuLoad(const LoadReading& reading);

    // An answer stands for the shortest gap.
    const std::vector<Cpu>& at(os::Tick now);
    double mean_at(os::Tick now);
    [[nodiscard]] const std::vector<Cpu>& cpus() const { return cpus_; }

private:
    void read(bool is_first);

    Duration shortest_gap_;
    Result<KernelFile> file_;
    std::vector<Cpu> cpus_;
    os::Tick read_at_ = os::tick();
};

} // namespace stint::meter
