#pragma once

#include "core/energy.hpp"
#include "core/error.hpp"
#include "results/exports.hpp"

namespace stint::analysis {

struct AnalysedRun {
    std::string app;
    results::Node node; // it has no rounds if the command never began
    results::Format format = results::Format::Text;
    Words warnings;
    std::vector<RegionTotal> regions;
};

// `parts` are the folders of the run's hosts, that of the lowest rank first.
Result<AnalysedRun> analyse_run(const Words& parts);

} // namespace stint::analysis
