#pragma once

#include "analysis/host_round.hpp"
#include "meter/regions.hpp"

namespace stint::analysis {

// Gathers one round's calls from all hosts, each priced by its own host's curves.
class RoundRegions {
public:
    // `totals` gains each region's, for the job that the run may be part of.
    void add_host(const meter::Calls& calls, const HostCurves& host, std::vector<RegionTotal>& totals);
    std::vector<results::Region> finish();

private:
    struct Gathered {
        std::map<std::uint32_t, std::vector<meter::Nanoseconds>> events; // by rank, from its host's beginning
        std::map<std::string_view, std::vector<double>> amounts;         // by metric, for each call
    };

    std::map<std::string, Gathered> regions_;
};

} // namespace stint::analysis
