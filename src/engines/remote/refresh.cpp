#include "engines/remote/refresh.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr auto failure_memory = Seconds(2);

} // namespace

Result<bool> Refresh::demand(os::Tick since, os::Tick asked) {
    if (is_as_new_as(since)) return true;
    if (!health_ && ended_ + failure_memory >= asked) return std::unexpected(health_.error());
    if (wanted_ <= answered_ || since < wanted_) wanted_ = since; // the earliest first, or none would be served
    return false;
}

std::optional<os::Tick> Refresh::due(std::optional<Duration> period) const {
    if (began_) return std::nullopt;
    const auto regular = period.transform([&](Duration wait) { return std::max(ended_ + wait, backoff_.until()); });
    return wanted_ > answered_ ? std::min(regular.value_or(os::Tick::max()), wanted_.value_or(os::Tick{})) : regular;
}

bool Refresh::begin(std::optional<Duration> period) {
    if (due(period).value_or(os::Tick::max()) > os::tick()) return false;
    began_ = os::tick();
    return true;
}

void Refresh::end(Result<> outcome) {
    if (outcome) answered_ = began_;
    else wanted_.reset();
    backoff_.note(outcome.has_value());
    health_ = std::move(outcome);
    began_.reset();
    ended_ = os::tick();
}

} // namespace stint::engines::remote
