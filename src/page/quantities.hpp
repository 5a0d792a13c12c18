// Amounts as the page words them.
#pragma once

#include "core/text.hpp"

namespace stint::report {

// For what was not measured.
inline constexpr std::string_view absent = "–";

// 12.3 ms, 4.56 s, 3 min 20 s, 2 h 5 min, 3 d 4 h
std::string time_text(double seconds);
// 512 KiB, 1.25 GiB
std::string bytes_text(double bytes);
// 3.97 Wh
std::string watt_hours_text(double joules);
// 0.002, 3.50, 1204
std::string hours_text(double hours);
std::string joules_text(std::optional<double> joules);
std::string percent_text(double share);
// 1 CPU, 4 CPUs
std::string counted(std::size_t count, std::string_view noun);

} // namespace stint::report
