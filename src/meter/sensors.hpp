// A machine's sensors, all together.
#pragma once

#include "meter/discovery.hpp"

namespace stint::meter {

// The values of CUDA_VISIBLE_DEVICES and of AMD's variables; absent is all. It travels between programs.
struct VisibleGpus {
    std::optional<std::string> nvidia;
    std::optional<std::string> amd;

    static VisibleGpus in(const Environment& environment);
};

enum class Backends : std::uint8_t {
    All,
    CpuEnergy, // those of a job that has no GPU
    GpuOnly,
};

// Adds to `found` whatever the backends find. One that `skips` is not even loaded.
void discover(Discovery& found, Backends backends, const std::function<bool(std::string_view backend)>& skips = {});

// The places in `found.boards` of those that a program would see. What is not plain is added to `notes`.
std::vector<std::size_t> visible_boards(const Discovery& found, const VisibleGpus& visible, Words& notes);

// What to tell a user whose RAPL counters are root's, if that is why there is no measurement.
std::optional<std::string> advice_on_locked_counters(const Discovery& found);

} // namespace stint::meter
