#pragma once

#include "meter/journal.hpp"

namespace stint::meter {

// How much of something had built up by each moment: joules, busy seconds, or byte-seconds. It runs straight between
// its points and level outside them, so an amount over any span is a difference, and a mean is that over the time.
class Curve {
public:
    Curve() = default;
    // Each unit of the readings is worth `scale`. A gap is filled at the rate of the intervals beside it.
    static Curve of_counter(const Track& track, double scale);
    // The track's spans stand in for its readings wherever they reach.
    static Curve of_gauge(const Track& track, double scale);

    void add_point(Nanoseconds time, double amount);
    void add(const Curve& other);
    void scale(double factor);

    [[nodiscard]] bool empty() const { return times_.size() < 2; }
    [[nodiscard]] double total() const { return empty() ? 0 : amounts_.back() - amounts_.front(); }
    // Over the time that it covers.
    [[nodiscard]] double mean_rate() const {
        return empty() ? 0 : total() / in_seconds(times_.back() - times_.front());
    }
    [[nodiscard]] double at(Nanoseconds time) const;
    [[nodiscard]] double between(Nanoseconds from, Nanoseconds to) const {
        const auto before = at(from);
        return at(to) - before;
    }
    [[nodiscard]] double mean_between(Nanoseconds from, Nanoseconds to) const {
        return between(from, to) / in_seconds(to - from);
    }

private:
    [[nodiscard]] Curve refined(std::span<const PowerSpan> spans, double scale) const;

    std::vector<Nanoseconds> times_;
    std::vector<double> amounts_;
    mutable std::size_t hint_ = 0; // callers mostly walk forward
};

} // namespace stint::meter
