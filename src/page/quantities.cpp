#include "page/quantities.hpp"

#include "core/energy.hpp"

#include <array>
#include <cmath>

namespace stint::report {

std::string time_text(double seconds) {
    if (!std::isfinite(seconds)) return std::string(absent);
    if (seconds < 59.95) return seconds > 0 ? with_prefix(seconds, "s") : "0 s";
    const auto in_two_units = [&](double small, double ratio, std::string_view large_name,
                                  std::string_view small_name) {
        const auto count = std::round(seconds / small);
        const auto rest = std::fmod(count, ratio);
        return fmt("{:.0f} {}{}", (count - rest) / ratio, large_name,
                   rest > 0 ? fmt(" {:.0f} {}", rest, small_name) : "");
    };
    if (seconds < 3599.5) return in_two_units(1, 60, "min", "s");
    return seconds < 86'370 ? in_two_units(60, 60, "h", "min") : in_two_units(3600, 24, "d", "h");
}

std::string bytes_text(double bytes) {
    constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB"});
    std::size_t power = 0;
    for (; bytes >= 1023.5 && power + 1 < units.size(); ++power) bytes /= 1024;
    return bytes >= 99.95 ? fmt("{:.0f} {}", bytes, units.at(power)) : fmt("{:.3g} {}", bytes, units.at(power));
}

std::string watt_hours_text(double joules) { return with_prefix(joules / 3600, "Wh"); }

std::string hours_text(double hours) {
    if (hours > 0 && hours < 0.001) return "<0.001";
    return fmt("{:.{}f}", hours, hours <= 0 || hours >= 99.95 ? 0 : hours >= 9.995 ? 1 : hours >= 0.9995 ? 2 : 3);
}

std::string joules_text(std::optional<double> joules) {
    return joules && std::isfinite(*joules) ? with_prefix(*joules, "J") : std::string(absent);
}

std::string percent_text(double share) {
    // Rounding must not turn nearly all into all, or a little into none.
    if (share > 0 && share < 0.005) return "<1%";
    if (share >= 0.995 && share < 1) return ">99%";
    return fmt("{:.0f}%", 100 * share);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace stint::report
