#include "meter/sensor.hpp"
#include "core/enum_table.hpp"

#include <algorithm>
#include <array>

namespace stint::meter {

std::string_view name_of(Device device) {
    static constexpr EnumTable<Device> names{
        {Device::Cpu, "cpu"}, {Device::Ram, "ram"},       {Device::Gpu, "gpu"},     {Device::Disk, "disk"},
        {Device::Net, "net"}, {Device::Socket, "socket"}, {Device::SysIo, "sysio"}, {Device::Other, "other"}};
    return names[device];
}

bool Source::has_energy_of(Device device) const {
    return std::ranges::any_of(
        sensors, [&](const Sensor& sensor) { return sensor.device == device && sensor.counts_in_total(); });
}

} // namespace stint::meter
