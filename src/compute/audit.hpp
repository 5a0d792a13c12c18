// Finds the machines that someone may be paying for without meaning to.
#pragma once

#include "compute/record.hpp"

namespace stint::compute {

// As Azure's own price calculator counts.
inline constexpr std::chrono::hours billing_month{730};

enum class Waste : std::uint8_t { NoAutomaticStop, MissedStop, IdleShutdownInDoubt, IdleNodes };
std::string_view waste_name(Waste waste);

struct Finding {
    Waste waste = Waste::NoAutomaticStop;
    std::string detail;
    std::optional<Money> monthly; // if it is left on
};

std::optional<Finding> audit(const Compute& compute, Moment now);
// "up 45d, about $316.44 so far". Empty if it is not known to be up.
std::string uptime_text(const Compute& instance, Moment now);

} // namespace stint::compute
