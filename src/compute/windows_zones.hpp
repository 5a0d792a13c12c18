#pragma once

#include <span>
#include <string_view>

namespace stint::compute {

struct WindowsZone {
    std::string_view name;
    std::string_view places; // IANA names, separated by spaces; the zone keeps the clocks of the first
};

std::span<const WindowsZone> windows_zones();

} // namespace stint::compute
