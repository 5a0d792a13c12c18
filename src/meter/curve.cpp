#include "meter/curve.hpp"

#include <algorithm>

namespace stint::meter {
namespace {

// Of the nearest sound interval on each side of the one that ends at `gap`.
double rate_beside(const Track& track, std::size_t gap) {
    const auto is_sound = [&](std::size_t end) { return !std::ranges::binary_search(track.restarts, end); };
    auto before = gap;
    auto after = gap;
    while (before > 0 && !is_sound(before)) --before;
    while (after < track.times.size() && !is_sound(after)) ++after;
    double amount = 0;
    double seconds = 0;
    for (const auto end : {before, after}) {
        if (end == 0 || end == track.times.size()) continue;
        amount += static_cast<double>(track.values[end] - track.values[end - 1]);
        seconds += in_seconds(track.times[end] - track.times[end - 1]);
    }
    return seconds > 0 ? amount / seconds : 0;
}

} // namespace

Curve Curve::of_counter(const Track& track, double scale) {
    Curve curve;
    double filled = 0;
    for (std::size_t at = 0; at < track.times.size(); ++at) {
        if (at > 0 && std::ranges::binary_search(track.restarts, at))
            filled += rate_beside(track, at) * in_seconds(track.times[at] - track.times[at - 1]);
        // Dividing keeps a whole number of microjoules exact where multiplying by 1e-6 would not.
        curve.add_point(track.times[at],
                        (static_cast<double>(track.values[at] - track.values[0]) + filled) / (1 / scale));
    }
    return curve;
}

Curve Curve::of_gauge(const Track& track, double scale) {
    Curve curve;
    double sum = 0;
    for (std::size_t at = 0; at < track.times.size(); ++at) {
        if (at > 0) {
            const auto mean = (static_cast<double>(track.values[at - 1]) + static_cast<double>(track.values[at])) / 2;
            sum += scale * mean * in_seconds(track.times[at] - track.times[at - 1]);
        }
        curve.add_point(track.times[at], sum);
    }
    return track.spans.empty() || curve.empty() ? curve : curve.refined(track.spans, scale);
}

Curve Curve::refined(std::span<const PowerSpan> spans, double scale) const {
    Curve curve;
    curve.add_point(times_.front(), 0);
    const auto extend = [&](Nanoseconds to, double gained) { curve.add_point(to, curve.amounts_.back() + gained); };
    const auto follow_until = [&](Nanoseconds end) {
        for (auto point = std::ranges::upper_bound(times_, curve.times_.back()); curve.times_.back() < end; ++point)
            extend(std::min(*point, end), between(curve.times_.back(), std::min(*point, end)));
    };
    for (const auto& span : spans) {
        const auto from = std::max(span.from, curve.times_.back());
        const auto to = std::min(span.to, times_.back());
        if (to <= from) continue;
        follow_until(from);
        extend(to, scale * static_cast<double>(span.microwatts) * in_seconds(to - from));
    }
    follow_until(times_.back());
    return curve;
}

void Curve::add_point(Nanoseconds time, double amount) {
    if (!times_.empty() && time <= times_.back()) {
        amounts_.back() = amount;
        return;
    }
    times_.push_back(time);
    amounts_.push_back(amount);
}

void Curve::add(const Curve& other) {
    std::vector<Nanoseconds> times;
    std::ranges::set_union(times_, other.times_, std::back_inserter(times));
    std::vector<double> amounts;
    amounts.reserve(times.size());
    for (const auto time : times) amounts.push_back(at(time) + other.at(time));
    times_ = std::move(times);
    amounts_ = std::move(amounts);
}

void Curve::scale(double factor) {
    for (auto& amount : amounts_) amount *= factor;
}

double Curve::at(Nanoseconds time) const {
    if (times_.empty()) return 0;
    if (time <= times_.front()) return amounts_.front();
    if (time >= times_.back()) return amounts_.back();
    const auto holds = [&](std::size_t first) {
        return first + 1 < times_.size() && times_[first] <= time && time < times_[first + 1];
    };
    if (!holds(hint_)) ++hint_;
    if (!holds(hint_)) hint_ = static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin()) - 1;
    const auto along = in_seconds(time - times_[hint_]) / in_seconds(times_[hint_ + 1] - times_[hint_]);
    return amounts_[hint_] + (along * (amounts_[hint_ + 1] - amounts_[hint_]));
}

} // namespace stint::meter
