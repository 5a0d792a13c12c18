#include "meter/sensor.hpp"

#include <array>

namespace stint::meter {

std::string_view name_of(Device device) {
    constexpr auto names = std::to_array<std::string_view>({"cpu", "ram", "gpu", "disk", "net", "socket", "sysio"});
    return device < Device::Other ? names.at(std::to_underlying(device)) : "other";
}

} // namespace stint::meter
