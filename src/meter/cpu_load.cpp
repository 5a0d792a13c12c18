#include "meter/cpu_load.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace stint::meter {

CpuLoad::CpuLoad(const LoadReading& reading)
    : shortest_gap_(reading.shortest_gap), file_(KernelFile::open(reading.file)) {
    read(true);
    // Until there is a second reading, all that is known is that something is starting.
    for (auto& cpu : cpus_) cpu.busy = 1.0 / static_cast<double>(cpus_.size());
}

void CpuLoad::read(bool is_first) {
    constexpr std::size_t longest_line = 128;
    auto text = file_ ? file_->text(is_first ? std::string::npos : (cpus_.size() + 1) * longest_line) : "";
    auto known = cpus_.begin();
    while (text.starts_with("cpu")) {
        auto [line, rest] = cut(text, '\n');
        text = rest.value_or("");
        if (line.starts_with("cpu ")) continue;
        const auto number = static_cast<std::uint32_t>(take_number(line));
        std::array<std::uint64_t, 8> ticks{}; // user, nice, system, idle, iowait, irq, softirq, steal
        for (auto& count : ticks) count = take_number(line);
        const auto all = std::reduce(ticks.begin(), ticks.end());
        const auto busy = all - ticks[3] - ticks[4] - ticks[7];
        if (is_first) {
            cpus_.push_back({number, 0, busy, all});
            continue;
        }
        known = std::ranges::lower_bound(known, cpus_.end(), number, {}, &Cpu::number);
        if (known == cpus_.end() || known->number != number || all <= known->all_ticks) continue;
        const auto share = static_cast<double>(busy - known->busy_ticks) / static_cast<double>(all - known->all_ticks);
        *known = {number, std::min(share, 1.0), busy, all};
    }
}

const std::vector<CpuLoad::Cpu>& CpuLoad::at(os::Tick now) {
    if (now - read_at_ >= shortest_gap_) {
        read_at_ = now;
        read(false);
    }
    return cpus_;
}

double CpuLoad::mean_at(os::Tick now) {
    double sum = 0;
    for (const auto& cpu : at(now)) sum += cpu.busy;
    return cpus_.empty() ? 0 : sum / static_cast<double>(cpus_.size());
}

} // namespace stint::meter
