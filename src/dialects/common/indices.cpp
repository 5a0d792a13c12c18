#include "dialects/common/indices.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"

namespace stint::dialects {

Result<TaskSet> parse_indices(std::string_view text) {
    std::vector<TaskSet::Range> ranges;
    std::uint64_t count = 0;
    for (const auto part : split(text, ',')) {
        const auto [span, stride] = cut(part, ':');
        const auto [from, to] = cut(span, '-');
        const auto first = parse_number<std::uint64_t>(from);
        const auto last = parse_number<std::uint64_t>(to.value_or(from));
        const auto step = parse_number<TaskIndex>(stride.value_or("1"));
        if (!first || !last || !step || *last < *first || *step == 0) {
            return fail(Fault::BadArray, fmt("'{}' is not an index or a range such as 1-9 or 1-9:2", part));
        }
        count += ((*last - *first) / *step) + 1;
        if (*last >= limits::array_size || count > limits::array_size) {
            return fail(Fault::Refused,
                        fmt("the limit for array indices, and for their number, is {}", limits::array_size - 1));
        }
        ranges.push_back(
            {static_cast<TaskIndex>(*first), static_cast<TaskIndex>(*last - ((*last - *first) % *step)), *step});
    }
    TaskSet given{std::move(ranges)};
    return given.ranges.size() == 1 ? given : TaskSet::of(given.indices());
}

} // namespace stint::dialects
