#pragma once

#include "core/units.hpp"

namespace stint {

inline double in_dollars(Money amount) { return static_cast<double>(amount.millionths) / 1e6; }

// As Money::text, but a little never looks like nothing.
inline std::string cost_text(Money amount) {
    return amount.millionths > 0 && amount.millionths < 1000 ? "<$0.001" : amount.text();
}

} // namespace stint
