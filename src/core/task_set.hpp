#pragma once

#include "core/units.hpp"

#include <vector>

namespace stint {

// The indices of an array job, as ascending ranges that do not overlap, so that a million pending
// tasks cost one range.
struct TaskSet {
    struct Range {
        TaskIndex first = 0;
        TaskIndex last = 0;
        TaskIndex step = 1;
    };
    std::vector<Range> ranges;

    // `indices` may repeat and come in any order.
    static TaskSet of(std::vector<TaskIndex> indices);

    [[nodiscard]] bool empty() const { return ranges.empty(); }
    [[nodiscard]] std::uint32_t size() const;
    [[nodiscard]] bool contains(TaskIndex index) const;
    [[nodiscard]] TaskIndex front() const { return ranges.front().first; }
    [[nodiscard]] TaskIndex back() const { return ranges.back().last; }
    [[nodiscard]] std::vector<TaskIndex> indices() const;
    // How many come before it.
    [[nodiscard]] std::uint32_t position(TaskIndex index) const;
    // Up to `count`, from that position on.
    [[nodiscard]] TaskSet slice(std::uint32_t from, std::uint32_t count) const;
    [[nodiscard]] TaskSet common(const TaskSet& other) const;
    [[nodiscard]] TaskSet without(const TaskSet& other) const;
    void erase(TaskIndex index);
};

} // namespace stint
