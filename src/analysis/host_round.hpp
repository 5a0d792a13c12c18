// One host's samples of one round, made into perun's nodes.
#pragma once

#include "meter/curve.hpp"
#include "results/tree.hpp"

namespace stint::analysis {

// What a run's readers should know. A warning is also a note.
struct Remarks {
    Words notes;
    Words warnings;

    void note(std::string text);
    void warn(const std::string& text);
};

// The whole host over time, for regions to be cut from. One is empty if no sensor tells it.
struct HostCurves {
    meter::Nanoseconds began{};
    meter::Nanoseconds ended{};
    meter::Curve energy;
    meter::Curve cpu_percent;
    meter::Curve memory;
    meter::Curve gpu_memory;
};

struct HostRound {
    results::Node node;
    HostCurves curves;
};

// The round must have two rows. Its tracks are used up, to save memory.
HostRound analyse_host(const meter::JournalHeader& header, meter::RoundRecord& round, Remarks& remarks);

// Seconds since `origin`, as float32 like perun's unless that would blur them.
results::Numbers as_seconds(std::span<const meter::Nanoseconds> times, meter::Nanoseconds origin, bool is_ascending);

} // namespace stint::analysis
