// A quantity over time, as steps.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace stint::report {

class Trace {
public:
    // It lasts from the end of the one before, or from 0. NaN is a gap.
    struct Step {
        double until = 0;
        double value = 0;
    };

    // Ignored unless `until` is later than the end so far.
    void add(double until, double value);
    // Goes on with `more`, whose times count from `start`.
    void extend(const Trace& more, double start);
    void scale(double factor);

    [[nodiscard]] std::span<const Step> steps() const { return steps_; }
    [[nodiscard]] double end() const { return steps_.empty() ? 0 : steps_.back().until; }
    // These leave out the gaps. There is no peak if there is nothing else.
    [[nodiscard]] std::optional<double> peak() const;
    [[nodiscard]] double integral() const;
    [[nodiscard]] double known_time() const;
    [[nodiscard]] bool is_known() const { return peak().has_value(); }

private:
    std::vector<Step> steps_;
};

// `join` of the two values at each moment, until either ends.
Trace zip(const Trace& left, const Trace& right, double (*join)(double, double));
// One that is nowhere known adds nothing.
void add_to(Trace& sum, const Trace& more);

// A stretch of a trace, in brief. All three amounts are NaN in a gap.
struct Slice {
    double until = 0;
    double least = 0;
    double mean = 0;
    double most = 0;
};

// At most `most` slices, which keep every extreme. A trace that is short enough keeps its own steps.
std::vector<Slice> thin(const Trace& trace, std::size_t most);

} // namespace stint::report
