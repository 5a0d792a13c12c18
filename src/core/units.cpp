#include "core/units.hpp"

#include "core/text.hpp"

namespace stint {

std::string Money::text() const {
    const auto amount = static_cast<double>(millionths) / 1e6;
    auto text = fmt("${:.{}f}", amount, amount < 1 ? 3 : 2);
    if (amount < 1 && text.ends_with('0')) text.pop_back();
    return text;
}

} // namespace stint
