#pragma once

#include "meter/kernel_file.hpp"
#include "os/host.hpp"

namespace stint::meter {

// How busy each CPU has lately been, from /proc/stat. One read serves all who ask at the same moment.
class CpuLoad {
public:
    struct Cpu {
        std::uint32_t number = 0;
        double busy = 0; // from 0 to 1
        std::uint64_t busy_ticks = 0;
        std::uint64_t all_ticks = 0;
    };

    CpuLoad();

    // Since the time before. The kernel counts in 10 ms, so an answer stands until it has counted again.
    const std::vector<Cpu>& at(os::Tick now);
    double mean_at(os::Tick now);
    [[nodiscard]] const std::vector<Cpu>& cpus() const { return cpus_; }

private:
    void read(bool is_first);

    Result<KernelFile> file_;
    std::vector<Cpu> cpus_;
    os::Tick read_at_ = os::tick();
};

} // namespace stint::meter
