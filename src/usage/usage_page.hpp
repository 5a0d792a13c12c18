#pragma once

#include "page/page.hpp"
#include "usage/tally.hpp"

namespace stint::usage {

// What a report is of, and what it lacks.
struct Coverage {
    Words clusters;
    std::optional<Instant> as_of; // the oldest sync, if there was none now
    Words unread;
};

// The tally must have its days.
report::Page usage_page(const Tally& tally, const Coverage& coverage, Instant now);

} // namespace stint::usage
