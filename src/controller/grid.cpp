#include "controller/grid.hpp"

#include <algorithm>
#include <array>

namespace stint::controller {
namespace {

struct Region {
    std::string_view name;
    double pue;
    double grams_per_kwh;
};

constexpr double azure_pue = 1.185; // Cloud Carbon Footprint's, for all of Azure
constexpr double perun_factor = 230;

// From the Green Software Foundation's cloud region metadata for 2023, whose intensities are Electricity Maps'.
constexpr auto regions = std::to_array<Region>({{"eastus", 1.14, 396},
                                                {"eastus2", 1.14, 396},
                                                {"centralus", 1.16, 501},
                                                {"northcentralus", 1.35, 501},
                                                {"southcentralus", 1.28, 389},
                                                {"westus2", 1.15, 120},
                                                {"westeurope", 1.14, 283},
                                                {"northeurope", 1.19, 403},
                                                {"swedencentral", 1.16, 25},
                                                {"southeastasia", 1.34, 488},
                                                {"australiaeast", azure_pue, 545}});

} // namespace

Grid grid_of(const ClusterConfig& settings, std::string_view region) {
    Grid grid{region.empty() ? 1 : azure_pue, perun_factor, "default"};
    if (const auto* known = std::ranges::find(regions, region, &Region::name); known != regions.end())
        grid = {known->pue, known->grams_per_kwh, fmt("{} in 2023, Green Software Foundation", region)};
    if (settings.emissions_factor) grid = {grid.pue, *settings.emissions_factor, "as set"};
    grid.pue = settings.pue.value_or(grid.pue);
    return grid;
}

} // namespace stint::controller
