// The one place where hardware counters are unwrapped.
#pragma once

#include "meter/sensor.hpp"

namespace stint::meter {

// Turns a counter's readings into a total that never falls. The total starts at the first reading.
class Counter {
public:
    explicit Counter(std::optional<std::uint64_t> range = {}) : range_(range) {}

    // Exact only if the counter wraps at most once between two good readings.
    Reading take(std::optional<std::uint64_t> raw);
    // The hardware may have been reset, so the next reading says nothing of the time until then.
    void distrust() { trusted_ = false; }

    // Short enough that two reads see every wrap of an energy counter.
    [[nodiscard]] Nanoseconds longest_gap() const;

private:
    std::optional<std::uint64_t> range_;
    std::optional<std::uint64_t> last_;
    std::uint64_t total_ = 0;
    bool trusted_ = true;
};

} // namespace stint::meter
