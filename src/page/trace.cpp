#include "page/trace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace stint::report {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

double sum_over(std::span<const Trace::Step> steps, double (*weight)(double)) {
    double sum = 0;
    double from = 0;
    for (const auto [until, value] : steps) {
        if (!std::isnan(value)) sum += weight(value) * (until - from);
        from = until;
    }
    return sum;
}

} // namespace

void Trace::add(double until, double value) {
    if (std::isfinite(until) && until > end()) steps_.push_back({until, std::isfinite(value) ? value : gap});
}

void Trace::extend(const Trace& more, double start) {
    if (more.steps_.empty()) return;
    add(start, gap);
    for (const auto [until, value] : more.steps_) add(start + until, value);
}

void Trace::scale(double factor) {
    for (auto& step : steps_) step.value *= factor;
}

std::optional<double> Trace::peak() const {
    double peak = gap;
    for (const auto& step : steps_) peak = std::fmax(peak, step.value);
    return std::isnan(peak) ? std::nullopt : std::optional(peak);
}

double Trace::integral() const {
    return sum_over(steps_, [](double value) { return value; });
}

double Trace::known_time() const {
    return sum_over(steps_, [](double) { return 1.0; });
}

Trace zip(const Trace& left, const Trace& right, double (*join)(double, double)) {
    Trace joined;
    for (auto ones = left.steps(), others = right.steps(); !ones.empty() && !others.empty();) {
        const auto until = std::min(ones.front().until, others.front().until);
        joined.add(until, join(ones.front().value, others.front().value));
        if (ones.front().until == until) ones = ones.subspan(1);
        if (others.front().until == until) others = others.subspan(1);
    }
    return joined;
}

void add_to(Trace& sum, const Trace& more) {
    if (!more.is_known()) return;
    sum = sum.steps().empty() ? more : zip(sum, more, [](double one, double other) { return one + other; });
}

std::vector<Slice> thin(const Trace& trace, std::size_t most) {
    std::vector<Slice> slices;
    auto steps = trace.steps();
    if (steps.size() <= most) {
        for (const auto [until, value] : steps) slices.push_back({until, value, value, value});
        return slices;
    }
    double from = 0;
    for (std::size_t number = 1; number <= most; ++number) {
        Slice slice{trace.end() * (static_cast<double>(number) / static_cast<double>(most)), gap, 0, gap};
        double known = 0;
        while (!steps.empty() && from < slice.until) {
            const auto [until, value] = steps.front();
            const auto stop = std::min(until, slice.until);
            const auto length = stop - std::exchange(from, stop);
            if (until == stop) steps = steps.subspan(1);
            if (std::isnan(value)) continue;
            slice.least = std::fmin(slice.least, value);
            slice.most = std::fmax(slice.most, value);
            slice.mean += value * length;
            known += length;
        }
        slice.mean = known > 0 ? slice.mean / known : gap;
        slices.push_back(slice);
    }
    return slices;
}

} // namespace stint::report
