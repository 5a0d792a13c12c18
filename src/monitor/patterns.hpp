#pragma once

#include "core/text.hpp"

#include <functional>

namespace stint::monitor {

// A filter's regular expressions. As with Python's re.match, one need only match the start of a name.
class Patterns {
public:
    // They are separated by spaces, or by commas outside brackets. Absent if one is malformed.
    static std::optional<Patterns> parse(std::string_view list);

    [[nodiscard]] bool empty() const { return matchers_.empty(); }
    [[nodiscard]] bool match(std::string_view name) const;

private:
    std::vector<std::function<bool(std::string_view)>> matchers_; // which keeps <regex> out of this header
};

} // namespace stint::monitor
