// What a machine draws when nothing measures it. docs/energy.md gives the sources and the error.
#pragma once

#include "core/energy.hpp"
#include "meter/processor.hpp"

namespace stint::meter {

struct PowerModel {
    double cpu_tdp = 0; // this machine's share of its host's sockets, in watts
    double memory_watts = 0;
    double load_scale = 1; // below 1 where a VM pays for cores that it cannot use
    std::string basis;     // all of this in a sentence

    // `load` is from 0 to 1.
    [[nodiscard]] double cpu_watts(double load) const;
};

PowerModel model_power(const EstimateInputs& inputs, const Processor& processor, std::size_t cpus, Bytes memory);

} // namespace stint::meter
