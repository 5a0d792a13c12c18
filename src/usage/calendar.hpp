// Days, weeks and months by this machine's clocks, or those of TZ.
#pragma once

#include "core/units.hpp"

#include <map>

namespace stint::usage {

enum class Period : std::uint8_t { Day, Week, Month };

struct Span {
    Instant from;
    Instant to;
    std::string label; // 2030-01-31, 2030-W05 or 2030-01
};

class Calendar {
public:
    explicit Calendar(Period period) : period_(period) {}

    // Weeks are ISO's, and begin on Monday.
    const Span& around(Instant time);

private:
    Period period_;
    std::map<Instant, Span> spans_; // by their ends
};

} // namespace stint::usage
