#pragma once

#include "controller/config.hpp"

namespace stint::controller {

// What the settings say, or else what is published for Azure's `region`, which is empty for this machine.
Grid grid_of(const ClusterConfig& settings, std::string_view region);

} // namespace stint::controller
