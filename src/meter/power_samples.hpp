#pragma once

#include "meter/sensor.hpp"

namespace stint::meter {

// One of those that a GPU takes by itself. It gives the mean power since the one before.
struct PowerSample {
    Nanoseconds at{};
    std::uint64_t microwatts = 0;
};

// Joins the samples of a steady load, so that a long run stays small, and leaves out those that are far apart.
std::vector<PowerSpan> spans_of(std::span<const PowerSample> samples);

} // namespace stint::meter
