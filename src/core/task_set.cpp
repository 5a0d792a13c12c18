#include "core/task_set.hpp"

#include <algorithm>

namespace stint {
namespace {

bool holds(const TaskSet::Range& range, TaskIndex index) {
    return index >= range.first && (index - range.first) % range.step == 0;
}

} // namespace

TaskSet TaskSet::of(std::vector<TaskIndex> indices) {
    if (!std::ranges::is_sorted(indices)) std::ranges::sort(indices);
    TaskSet set;
    for (const auto index : indices) {
        if (!set.empty()) {
            auto& range = set.ranges.back();
            if (range.first == range.last && index != range.last) range.step = index - range.last;
            if (index == range.last || index - range.last == range.step) {
                range.last = index;
                continue;
            }
        }
        set.ranges.push_back({index, index, 1});
    }
    return set;
}

std::uint32_t TaskSet::size() const {
    std::uint32_t count = 0;
    for (const auto& range : ranges) count += ((range.last - range.first) / range.step) + 1;
    return count;
}

bool TaskSet::contains(TaskIndex index) const {
    const auto range = std::ranges::lower_bound(ranges, index, {}, &Range::last);
    return range != ranges.end() && holds(*range, index);
}

std::vector<TaskIndex> TaskSet::indices() const {
    std::vector<TaskIndex> all;
    all.reserve(size());
    for (const auto& range : ranges) {
        for (std::uint64_t index = range.first; index <= range.last; index += range.step) {
            all.push_back(static_cast<TaskIndex>(index));
        }
    }
    return all;
}

std::uint32_t TaskSet::position(TaskIndex index) const {
    std::uint32_t before = 0;
    for (const auto& range : ranges) {
        if (range.first < index) before += ((std::min(range.last, index - 1) - range.first) / range.step) + 1;
    }
    return before;
}

TaskSet TaskSet::slice(std::uint32_t from, std::uint32_t count) const {
    TaskSet part;
    for (const auto& range : ranges) {
        const auto size = ((range.last - range.first) / range.step) + 1;
        const auto skipped = std::min(from, size);
        const auto taken = std::min(count, size - skipped);
        const auto first = range.first + (skipped * range.step);
        if (taken != 0) part.ranges.push_back({first, first + ((taken - 1) * range.step), range.step});
        from -= skipped;
        count -= taken;
    }
    return part;
}

TaskSet TaskSet::common(const TaskSet& other) const {
    if (other.size() < size()) return other.common(*this);
    auto kept = indices();
    std::erase_if(kept, [&](TaskIndex index) { return !other.contains(index); });
    return of(std::move(kept));
}

TaskSet TaskSet::without(const TaskSet& other) const {
    if (other.size() == 1) { // how tasks leave as they start, so it must not cost the whole set
        auto rest = *this;
        rest.erase(other.front());
        return rest;
    }
    auto kept = indices();
    std::erase_if(kept, [&](TaskIndex index) { return other.contains(index); });
    return of(std::move(kept));
}

void TaskSet::erase(TaskIndex index) {
    auto place = std::ranges::lower_bound(ranges, index, {}, &Range::last);
    if (place == ranges.end() || !holds(*place, index)) return;
    const Range old = *place;
    place = ranges.erase(place);
    if (index < old.last) place = ranges.insert(place, {index + old.step, old.last, old.step});
    if (index > old.first) ranges.insert(place, {old.first, index - old.step, old.step});
}

} // namespace stint
