#pragma once

#include <algorithm>
#include <iterator>

namespace stint {

// As append_range and insert_range, which libstdc++ lacks before version 15.
template <class Container, class Range> void add_all(Container& all, Range&& more) {
    std::ranges::copy(std::forward<Range>(more), std::inserter(all, all.end()));
}

} // namespace stint
