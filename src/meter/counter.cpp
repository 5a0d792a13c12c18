#include "meter/counter.hpp"

#include <algorithm>

namespace stint::meter {

Reading Counter::take(std::optional<std::uint64_t> raw) {
    if (!raw || (range_ && *raw > *range_)) return {Reading::State::Failed};
    const auto last = std::exchange(last_, raw);
    const bool trusted = std::exchange(trusted_, true);
    if (!last) total_ = *raw;
    else if (!trusted || (*raw < *last && !range_)) return {Reading::State::Restarted, total_};
    else total_ += *raw >= *last ? *raw - *last : range_.value_or(0) - *last + *raw;
    return Reading::of(total_);
}

Nanoseconds Counter::longest_gap() const {
    constexpr std::uint64_t most_watts = 1000;
    if (!range_) return Seconds(1);
    const Duration half_a_wrap(*range_ / most_watts / 2);
    return std::clamp<Duration>(half_a_wrap, std::chrono::milliseconds(1), Seconds(1));
}

} // namespace stint::meter
