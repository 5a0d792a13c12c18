#include "meter/tally.hpp"

#include <algorithm>

namespace stint::meter {

double Tally::take(os::Tick now, Reading reading) {
    if (!reading.has_value()) return 0;
    const auto last = std::exchange(last_, reading.value);
    const auto last_at = std::exchange(last_at_, now);
    if (!last_at) return 0;
    const auto seconds = in_seconds(now - *last_at);
    const auto mean = (static_cast<double>(last) + static_cast<double>(reading.value)) / 2;
    if (quantity_ == Quantity::Power) return mean * seconds;
    if (quantity_ == Quantity::Percent) return mean / 100 * seconds * 1e6;
    if (reading.state == Reading::State::Restarted) return rate_ * seconds;
    const auto gained = static_cast<double>(reading.value - last);
    if (seconds > 0) rate_ = gained / seconds;
    return gained;
}

double AnchoredTotal::add_gauge(double microjoules) {
    gauged_ += microjoules;
    return pay_out();
}

double AnchoredTotal::add_counter(double microjoules) {
    counted_ += microjoules;
    if (microjoules > 0) gauged_ = 0; // a counter that has not moved may be stuck
    return pay_out();
}

double AnchoredTotal::pay_out() {
    const auto owed = std::max(0.0, counted_ + gauged_ - paid_);
    paid_ += owed;
    return owed;
}

} // namespace stint::meter
