#include "meter/sampler.hpp"

#include <algorithm>

namespace stint::meter {
namespace {

constexpr Nanoseconds span_period = Seconds(1);

// A region's two ends blur by a third of this together, so a burst of half a second reads under 2% low. The estimate
// and the gauges change too seldom to gain by that.
Nanoseconds close_gap(const Sensor& sensor) {
    const bool is_counter = sensor.quantity == Quantity::Energy && sensor.role != Role::Estimate;
    return std::chrono::milliseconds(is_counter ? 25 : 100);
}

std::int64_t times_into(Nanoseconds whole, Nanoseconds part) { return (whole + part - Nanoseconds(1)) / part; }

} // namespace

Sampler::Sampler(std::vector<Source> sources, Nanoseconds period, JournalWriter& journal, Clock clock)
    : period_(period), journal_(&journal), clock_(std::move(clock)) {
    std::size_t count = 0;
    for (auto& source : sources) {
        const auto first = std::exchange(count, count + source.sensors.size());
        const bool is_watched = !source.board;
        slots_.push_back({std::move(source), first, is_watched});
    }
    fresh_.resize(count);
    latest_.resize(count);
    rows_ = {latest_, latest_};
}

void Sampler::watch_board(std::size_t board) {
    for (auto& slot : slots_) slot.is_watched = slot.is_watched || slot.source.board == board;
}

void Sampler::watch_energy_closely(bool closely) { closely_ = closely; }

// A source's reads divide the period evenly, or take every so many rows.
Nanoseconds Sampler::next_after(const Source& source, Nanoseconds time) const {
    auto longest = source.pace.longest;
    for (const auto& sensor : source.sensors) {
        if (closely_ && sensor.counts_in_total())
            longest = std::max(std::min(longest, close_gap(sensor)), source.pace.shortest);
    }
    if (period_ < source.pace.shortest) {
        const auto gap = period_ * times_into(source.pace.shortest, period_);
        return gap * ((time / gap) + 1);
    }
    const auto parts = times_into(period_, longest);
    const auto gap = period_ / parts;
    const auto next_part = ((time % period_) / gap) + 1;
    return (period_ * (time / period_)) + (next_part < parts ? gap * next_part : period_);
}

void Sampler::read(Slot& slot, os::Tick now) {
    slot.source.read(now, std::span(fresh_).subspan(slot.first, slot.source.sensors.size()));
    slot.due = next_after(slot.source, std::max(now - began_, Nanoseconds{}));
}

void Sampler::read_all(bool costly, os::Tick now) {
    for (auto& slot : slots_) {
        if (slot.is_watched && slot.source.pace.is_costly == costly) read(slot, now);
    }
}

void Sampler::record(os::Tick now, bool is_row) {
    if (journal_->has_room()) journal_->add_sample(now - std::exchange(recorded_, now), is_row, fresh_);
    for (std::size_t at = 0; at < fresh_.size(); ++at) {
        if (const auto reading = std::exchange(fresh_[at], {}); reading.has_value()) latest_[at] = reading;
    }
    if (!is_row) return;
    next_row_ = period_ * (((now - began_) / period_) + 1);
    std::swap(rows_.latest, rows_.before);
    rows_.latest = latest_;
    rows_.apart = now == began_ ? Nanoseconds{} : now - row_at_;
    row_at_ = now;
}

void Sampler::record_spans() {
    spans_read_at_ = clock_();
    for (auto& slot : slots_) {
        if (slot.is_watched && slot.source.read_spans && journal_->has_room())
            journal_->add(PowerSpans{static_cast<std::uint32_t>(slot.first), slot.source.read_spans(clock_())});
    }
}

void Sampler::begin_round() {
    began_ = clock_();
    read_all(true, began_);
    spans_read_at_ = recorded_ = began_ = clock_();
    read_all(false, began_);
    journal_->add(RoundBegan{began_.time_since_epoch(), os::now()});
    record(began_, true);
}

os::Tick Sampler::next_time() const {
    auto next = next_row_;
    for (const auto& slot : slots_) {
        if (slot.is_watched) next = std::min(next, slot.due);
    }
    return began_ + next;
}

bool Sampler::advance() {
    const auto now = clock_();
    if (now < next_time()) return false;
    for (const bool costly : {false, true}) {
        for (auto& slot : slots_) {
            if (slot.is_watched && slot.source.pace.is_costly == costly && slot.due <= now - began_) read(slot, now);
        }
    }
    const bool is_row = next_row_ <= now - began_;
    record(now, is_row);
    if (closely_ && now >= spans_read_at_ + span_period) record_spans();
    return is_row;
}

void Sampler::mark_end() {
    const auto now = std::max(clock_(), recorded_ + Nanoseconds(1));
    for (const bool costly : {false, true}) read_all(costly, now);
    record(now, true);
    if (closely_) record_spans();
}

} // namespace stint::meter
